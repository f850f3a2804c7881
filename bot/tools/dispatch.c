/* One step of a turn: the check of the rules, the stored intent, the effect, the stored result. */
#include <inttypes.h>

#include "base/dialect.h"
#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/token.h"
#include "bot/repos/coding.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/store/history.h"
#include "bot/store/outage.h"
#include "bot/store/usage.h"
#include "bot/tools/admit.h"
#include "bot/tools/blocked.h"
#include "bot/tools/table.h"
#include "bot/workspaces/guest.h"
#include "workspace/protocol/guest_limits.h"

enum { MAX_OUTPUT = 60000, MAX_NOTICES = 40000, STORE_RETRY_S = 1 };

typedef struct {
    ToolCall call;
    Context context;
    int64_t id;
    StepAction action;
    const char *name;
    const Tool *tool; /* NULL if none has that name */
    GError *refusal;
    int64_t code_ms;
} Step;

static void step_clear(Step *step)
{
    json_decref(step->call.args);
    json_decref(step->call.images);
    g_free(step->call.diff);
    g_free(step->call.subject);
    json_decref(step->call.unreached);
    g_clear_pointer(&step->call.blocked_elsewhere, g_ptr_array_unref);
    g_string_free(step->call.output, TRUE);
    g_string_free(step->context.notices, TRUE);
    g_clear_error(&step->refusal);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Step, step_clear)

static const char *subject_of(const Step *step)
{
    if (step->call.subject)
        return step->call.subject;
    return step->tool && step->tool->subject ? json_get_text(step->call.args, step->tool->subject, NULL) : NULL;
}

/* A stop or a change of the rules ends the workspace under the call; the cause matters more than the symptom. */
static void name_the_cause(Step *step)
{
    const ToolCall *call = &step->call;
    if (step->refusal && cancel_is_triggered(call->context->wait.cancel)) {
        g_clear_error(&step->refusal);
        wait_check(call->context->wait, &step->refusal);
    }
    g_autoptr(GError) off = NULL;
    if (error_is(step->refusal, ERROR_WORKSPACE_LOST) &&
        !coding_check_on(call->tools->repos, call->context->wait, &off) && error_is(off, ERROR_SANDBOX_OFF)) {
        g_clear_error(&step->refusal);
        step->refusal = g_steal_pointer(&off);
    }
}

/* Code that held a marker could write it over the token that it stands for. The file tools put the token back. */
static bool check_code_is_unmasked(const Step *step, GError **error)
{
    const json_t *args = step->call.args;
    const char *marker = token_find_marker(json_get_text(args, "command", json_get_text(args, "code", "")));
    return !marker || fail(error, ERROR_INVALID,
                           "%.*s stands for a credential that is hidden, so code cannot use it" NEXT_STEP
                           "Change a file that holds it with edit_file. For a command that needs it, ask an admin to "
                           "set a variable with `thimble repo variable`.",
                           TOKEN_MARKER_LENGTH, marker);
}

/* The result will have only its start and end. */
static void save_long_output(ToolCall *call)
{
    g_autofree char *valid = text_from_bytes(call->output->str, call->output->len);
    char *masked = secret_mask(valid);
    g_autoptr(GBytes) content = g_bytes_new_take(masked, strlen(masked));
    g_autofree char *path = g_strconcat(GUEST_OUTPUT_FOLDER "/", call->key, ".log", NULL);
    if (guest_write_file(call->tools->workspaces, call->context->workspace, path, content, call->context->wait, NULL))
        g_string_append_printf(call->output, "[the whole of this result is in %s]\n", path);
}

static void perform(Step *step, json_t *args)
{
    ToolCall *call = &step->call;
    step->tool = tool_find(step->name, &step->refusal);
    call->args = step->tool ? tool_check_arguments(step->tool, args, &step->refusal) : NULL;
    if (!call->args)
        return;
    if (step->action == STEP_INTERRUPT) {
        fail(
            &step->refusal, ERROR_INTERRUPTED,
            "this was interrupted by a restart of Thimble and has not been run again; it may have partly taken effect");
        return;
    }
    const Tool *tool = step->tool;
    call->only_reads = tool->only_reads;
    Tier tier = tool_admit(call, tool, &step->refusal);
    if (tier == TIER_REFUSED || !check_code_is_unmasked(step, &step->refusal))
        return;

    call->context->step = dialect_text(tool->step);
    call->context->subject = subject_of(step);
    turn_progress(call->turn, call->context->step, call->context->subject);
    int64_t started_us = g_get_monotonic_time();
    if (!(tier == TIER_OWN ? tool->run : tool->standard)(call, &step->refusal) && !step->refusal)
        fail(&step->refusal, ERROR_FAILED, "%s failed without a reason", step->name);
    if (tool->needs & (tier == TIER_OWN ? NEEDS_WORKSPACE : NEEDS_SCRATCH))
        step->code_ms = MAX((g_get_monotonic_time() - started_us) / 1000 - call->context->queued_ms, 1);
    if (tier == TIER_OWN && (tool->needs & NEEDS_WORKSPACE) && !call->ran_no_code)
        blocked_report(call);
    if (tier == TIER_OWN && (tool->needs & NEEDS_WORKSPACE) && call->output->len > MAX_OUTPUT)
        save_long_output(call);
    dev_server_report_end(call->tools->repos, call->context);
    name_the_cause(step);
}

static char *bounded(const GString *raw, size_t limit)
{
    g_autofree char *valid = text_from_bytes(raw->str, raw->len);
    g_autofree char *masked = secret_mask(valid);
    return text_head_tail(masked, limit);
}

static json_t *build_result(const Step *step)
{
    json_auto_t *refusal = step->refusal ? error_to_json(step->refusal) : NULL;
    g_autofree char *notices = bounded(step->context.notices, MAX_NOTICES);
    g_autofree char *output = bounded(step->call.output, MAX_OUTPUT);
    g_autofree char *masked_diff = step->call.diff && !refusal ? secret_mask(step->call.diff) : NULL;
    g_autofree char *diff = masked_diff ? text_head_tail(masked_diff, MAX_OUTPUT) : NULL;
    return json_pack("{s:s, s:s, s:O, s:b, s:o*, s:s*}", "notices", notices, "output", output, "images",
                     step->call.images, "failed", step->call.failed || step->refusal, "refusal",
                     secret_mask_json(refusal), "diff", diff);
}

static bool store_result(const Step *step, const json_t *result, StepVerdict verdict, GError **error)
{
    DEFER_FLUSH();
    Store *store = step->call.tools->store;
    Turn *turn = step->call.turn;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction)
        return false;
    json_auto_t *detail = json_pack("{s:I, s:b, s:b}", "turn", (json_int_t)turn->id, "direct", step->context.direct,
                                    "failed", json_get_bool(result, "failed", false));
    history_record(store, &(HistoryEntry){.thread = turn->thread->id,
                                          .actor = turn->requester.id,
                                          .action = step->tool ? step->name : "unknown_tool",
                                          .subject = subject_of(step),
                                          .detail = detail,
                                          .refusal = step->refusal});
    return step_set_result(store, step->id, result, error) &&
           (!step->code_ms ||
            usage_record(store, turn->thread->id, turn->id,
                         &(Usage){.code_ms = step->code_ms, .repo = call_repo(&step->call)}, error)) &&
           (verdict == RESULT_FINISHES ? turn_commit_step(store, turn, transaction, error)
                                       : store_commit(transaction, error));
}

/* The effect has happened, and only this thread knows how it went. */
static bool keep_result(const Step *step, const json_t *result, StepVerdict verdict, GError **error)
{
    Turn *turn = step->call.turn;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        turn->store_failures = store_outage_failures();
        if (store_result(step, result, verdict, &cause))
            return true;
        if (!turn_awaits_store(turn) || !store_await_writable(step->call.tools->store, turn->wait) ||
            !wait_sleep(STORE_RETRY_S, turn->wait, NULL))
            return fail_take(error, &cause);
    }
}

static bool store_intent(Step *step, const char *key, const json_t *args, GError **error)
{
    json_auto_t *masked = secret_mask_json(args);
    return step_add_intent(step->call.tools->store, step->call.turn->id, key, step->name, masked, &step->id, error);
}

static bool store_intent_to_read(Step *step, const char *key, const json_t *args, GError **error)
{
    DEFER_FLUSH();
    return store_intent(step, key, args, error);
}

static StepResult *settle(Step *step, GError **error)
{
    const Turn *turn = step->call.turn;
    WorkResult came = turn_work_result(turn, step->refusal, step->call.failed);
    StepVerdict verdict = step_verdict(step->action, step->tool && step->tool->repeatable, came);
    if (verdict == RESULT_DISCARDED)
        return or_null(came.shutting_down ? wait_check(turn->wait, error) : fail_take(error, &step->refusal));
    json_auto_t *result = build_result(step);
    return keep_result(step, result, verdict, error) ? step_result_parse(step->id, result, error) : NULL;
}

StepResult *tool_run(Tools *tools, Turn *turn, const char *key, const char *name, json_t *args, bool direct,
                     GError **error)
{
    g_autoptr(StepRow) row = NULL;
    if (!step_find(tools->store, turn->id, key, &row, error))
        return NULL;
    const Tool *tool = tool_find(name, NULL);
    json_auto_t *wrapped =
        tool && !g_str_equal(tool->name, name) ? json_pack("{s:s, s:O*}", "name", name, "arguments", args) : NULL;
    if (wrapped) {
        name = tool->name;
        args = wrapped;
    }
    StoredStep stored = !row ? STORED_NOTHING : row->result ? STORED_RESULT : STORED_INTENT;
    StepAction action = step_action(stored, tool && tool->repeatable, turn_is_suspended(turn));
    if (row && action == STEP_REUSE)
        return step_result_parse(row->id, row->result, error);
    if (action == STEP_POSTPONE)
        return or_null(wait_check(turn->wait, error));

    g_autofree char *call_key = g_strdup_printf("turn-%" PRId64 "-%s", turn->id, key);
    g_auto(Step) step = {.id = row ? row->id : 0,
                         .action = action,
                         .name = name,
                         .context = turn_context(turn),
                         .call = {.turn = turn,
                                  .tools = tools,
                                  .context = &step.context,
                                  .key = call_key,
                                  .output = g_string_new(NULL),
                                  .images = json_array()}};
    step.context.direct = direct;
    step.context.notices = g_string_new(NULL);
    if (action == STEP_RUN &&
        !(tool && tool->only_reads ? store_intent_to_read : store_intent)(&step, key, args, error))
        return NULL;
    perform(&step, args);
    return settle(&step, error);
}

const char *call_repo(const ToolCall *call)
{
    return json_get_text(call->args, "repo", NULL);
}
