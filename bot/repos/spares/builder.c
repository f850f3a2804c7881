#include "bot/repos/spares/builder.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/repos.h"
#include "bot/store/store.h"
#include "bot/workspaces/bases.h"

enum { MAX_SHOWN_OUTPUT = 2000 };

void built_clear(Built *built)
{
    g_free(built->name);
    g_free(built->commit);
}

bool builder_clear(Bot *bot, GError **error)
{
    json_auto_t *left =
        store_row(bot->store, error, "SELECT 1 FROM workspaces WHERE thread = ?", sql_int(BUILDER_THREAD));
    if (!json_is_object(left))
        return left != NULL;
    g_autoptr(Thread) builder = thread_get(bot, BUILDER_THREAD, error);
    return builder && base_clear_builder(bot, builder, error);
}

/* The one row is used again for each build, with a new workspace. */
static Thread *begin_thread(Bot *bot, const char *agent, GError **error)
{
    g_autofree char *workspace = text_random_hex(8);
    bool stored = builder_clear(bot, error) &&
                  store_exec(bot->store, error, "DELETE FROM checkouts WHERE thread = ?", sql_int(BUILDER_THREAD)) &&
                  store_exec(bot->store, error,
                             "INSERT INTO threads (id, surface, address, agent, requester, title, workspace, coding,"
                             " created_ms, updated_ms) VALUES (?1, ?2, 'builder', ?3, 'thimble', 'base', ?4, 1, 0, 0)"
                             " ON CONFLICT DO UPDATE SET agent = ?3, workspace = ?4",
                             sql_int(BUILDER_THREAD), sql_text(SURFACE_HIDDEN), sql_text(agent), sql_text(workspace));
    return stored ? thread_get(bot, BUILDER_THREAD, error) : NULL;
}

static bool check_set_up(const ToolCall *call, const Checkout *checkout, GError **error)
{
    if (!json_get_bool(checkout->setup, "failed", false))
        return true;
    g_autofree char *output = text_head_tail(json_get_text(checkout->setup, "output", ""), MAX_SHOWN_OUTPUT);
    json_auto_t *blocked = workspace_take_blocked(call->bot, call->thread);
    const char *host = json_get_text(json_array_get(blocked, 0), "host", NULL);
    return fail(error, ERROR_FAILED, "set-up failed%s%s:\n%s" NEXT_STEP "%s", host ? ", and could not reach " : "",
                host ?: "", output,
                json_get_text(json_array_get(blocked, 0), "next",
                              "Mend the set-up, trying it with `!setup` in a thread. `thimble spares "
                              "rebuild` then tries again at once."));
}

static bool build(ToolCall *call, Built *built, GError **error)
{
    turn_progress(call->turn, call->step, NULL);
    g_autoptr(Checkout) checkout = checkout_enter(call, error);
    if (!checkout || !check_set_up(call, checkout, error) || !(built->commit = checkout_unbind(call, checkout, error)))
        return false;
    built->name = text_random_hex(8);
    turn_progress(call->turn, "Saving", NULL);
    return base_seal(call->bot, call->thread, built->name, &built->size_mb, call->wait, error);
}

bool builder_run(Bot *bot, const char *agent, const char *repo, Built *built, Wait wait, GError **error)
{
    g_autoptr(Thread) thread = begin_thread(bot, agent, error);
    if (!thread)
        return false;
    Turn turn = {.bot = bot,
                 .thread = thread,
                 .started_ms = now_ms(),
                 .requester = {.id = thread->requester, .name = thread->requester},
                 .wait = wait};
    json_auto_t *args = json_pack("{s:s}", "repo", repo);
    g_autoptr(GString) unread = g_string_new(NULL);
    ToolCall call = {.turn = &turn,
                     .bot = bot,
                     .thread = thread,
                     .args = args,
                     .direct = true,
                     .step = "Preparing",
                     .wait = wait,
                     .output = unread,
                     .notices = unread};
    bool done = build(&call, built, error);
    turn_progress_end(&turn, done ? "done" : "failed");
    return builder_clear(bot, done ? error : NULL) && done;
}
