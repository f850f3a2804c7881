#include "bot/chat/slack/progress_view.h"

#include "base/json.h"
#include "base/text.h"
#include "bot/chat/slack/click.h"
#include "bot/chat/slack/markdown.h"
#include "bot/chat/slack/messages.h"

enum { BLOCK_BYTES = 2800 };

static const struct {
    const char *name, *mark;
} states[] = {
    [TASK_PENDING] = {"pending", "○"}, [TASK_IN_PROGRESS] = {"in_progress", "▸"}, [TASK_COMPLETE] = {"complete", "✓"}};

char *progress_headline(const ProgressView *view, const ProgressRow *turn)
{
    g_autofree char *took =
        text_duration(MAX(0, (turn->outcome ? turn->ended_ms : now_ms()) - turn->started_ms) / 1000);
    if (!turn->outcome)
        return g_strdup_printf("%s… %s", *view->step ? view->step : "Working", took);
    if (g_str_equal(turn->outcome, "done"))
        return g_strdup_printf("Done in %s", took);
    return g_strdup_printf("%s after %s", g_str_equal(turn->outcome, "stopped") ? "Stopped" : "Failed", took);
}

static json_t *plan_block(const ProgressView *view, const char *outcome)
{
    json_t *tasks = json_array();
    for (size_t i = 0; i < view->tasks; i++) {
        /* Slack would spin beside a task in progress for ever. */
        const char *state = states[view->plan[i].state].name;
        if (outcome && view->plan[i].state == TASK_IN_PROGRESS)
            state = g_str_equal(outcome, "failed") ? "error" : "pending";
        g_autofree char *title = markdown_defuse(*view->plan[i].title ? view->plan[i].title : "…");
        json_array_append_new(tasks,
                              json_pack("{ss so so ss}", "type", "task_card", "task_id", json_sprintf("t%zu", i + 1),
                                        "title", json_text(title), "status", state));
    }
    return json_pack("{ss ss so}", "type", "plan", "title", "Plan", "tasks", tasks);
}

static char *plan_lines(const ProgressView *view)
{
    GString *lines = g_string_new(NULL);
    for (size_t i = 0; i < view->tasks; i++)
        g_string_append_printf(lines, "%s%s %s", i > 0 ? "\n" : "", states[view->plan[i].state].mark,
                               view->plan[i].title);
    return g_string_free(lines, FALSE);
}

/* All of it is plain text: an update cannot tell Slack not to unfurl a link. Each grey line that the model worded
 * begins with a mark, which Thimble's own record never has. */
json_t *progress_blocks(const ProgressView *view, const ProgressRow *turn, const char *headline, bool native_plan)
{
    json_t *blocks = json_array();
    if (!turn->outcome) {
        g_autofree char *stop = click_value_for_stop(turn->turn);
        json_array_append_new(blocks, json_pack("{ss so so}", "type", "section", "text",
                                                slack_plain_text(headline, BLOCK_BYTES), "accessory",
                                                slack_button("Stop", stop, NULL)));
    }
    g_autofree char *detail = g_strconcat(*view->detail ? "▸ " : "", view->detail, NULL);
    g_autofree char *plan = plan_lines(view);
    const char *small[] = {turn->outcome ? headline : detail, native_plan ? "" : plan};
    for (size_t i = 0; i < G_N_ELEMENTS(small); i++)
        if (*small[i])
            json_array_append_new(
                blocks, json_pack("{ss s[o]}", "type", "context", "elements", slack_plain_text(small[i], BLOCK_BYTES)));
    if (native_plan)
        json_array_append_new(blocks, plan_block(view, turn->outcome));
    return blocks;
}
