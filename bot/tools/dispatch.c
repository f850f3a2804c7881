/* One step of a turn: the check of the rules, the stored intent, the effect, the stored result. */
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/repos/coding.h"
#include "bot/store/history.h"
#include "bot/store/outage.h"
#include "bot/store/usage.h"
#include "bot/tools/admit.h"
#include "bot/tools/blocked.h"
#include "bot/tools/table.h"

enum { MAX_OUTPUT = 60000, MAX_NOTICES = 40000, STORE_RETRY_S = 1 };

typedef struct {
    ToolCall call;
    Context context;
    const char *key, *name;
    const Tool *tool;
    GError *refusal;
    int64_t code_ms;
} Step;

static void step_clear(Step *step)
{
    json_decref(step->call.args);
    json_decref(step->call.images);
    g_string_free(step->call.output, TRUE);
    g_string_free(step->context.notices, TRUE);
    g_clear_error(&step->refusal);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Step, step_clear)

static const char *subject_of(const Step *step)
{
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

static void perform(Step *step, json_t *args, bool was_cut_off)
{
    ToolCall *call = &step->call;
    step->tool = tool_find(step->name, &step->refusal);
    call->args = step->tool ? tool_check_arguments(step->tool, args, &step->refusal) : NULL;
    if (!call->args)
        return;
    if (was_cut_off && !step->tool->repeatable) {
        fail(
            &step->refusal, ERROR_INTERRUPTED,
            "this was interrupted by a restart of Thimble and has not been run again; it may have partly taken effect");
        return;
    }
    const Tool *tool = step->tool;
    Tier tier = tool_admit(call, tool, &step->refusal);
    if (tier == TIER_REFUSED)
        return;

    call->context->step = tool->step;
    call->context->subject = subject_of(step);
    turn_progress(call->turn, call->context->step, call->context->subject);
    int64_t started_us = g_get_monotonic_time();
    if (!(tier == TIER_OWN ? tool->run : tool->standard)(call, &step->refusal) && !step->refusal)
        fail(&step->refusal, ERROR_FAILED, "%s failed without a reason", step->name);
    if (tool->needs & (tier == TIER_OWN ? NEEDS_WORKSPACE : NEEDS_SCRATCH))
        step->code_ms = MAX((g_get_monotonic_time() - started_us) / 1000 - call->context->queued_ms, 1);
    if (tier == TIER_OWN && (tool->needs & NEEDS_WORKSPACE))
        blocked_report(call);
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
    return json_pack("{s:s, s:s, s:O, s:b, s:o*}", "notices", notices, "output", output, "images", step->call.images,
                     "failed", step->call.failed || step->refusal, "refusal", secret_mask_json(refusal));
}

/* The stored form keeps the parts separate; the model reads them as one text. */
static json_t *with_text(json_t *result)
{
    g_autoptr(GError) refusal = NULL;
    if (json_object_get(result, "refusal"))
        fail_from_json(&refusal, json_object_get(result, "refusal"));
    g_autofree char *described = refusal ? error_describe(refusal) : NULL;
    const char *parts[] = {json_get_text(result, "notices", ""), json_get_text(result, "output", ""), described};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!text_is_empty(parts[i]))
            g_string_append_printf(text, "%s%s", text->len ? "\n" : "", parts[i]);
    json_object_set_new(result, "text", json_text(text->len ? text->str : "(no output)"));
    return json_incref(result);
}

static bool store_result(const Step *step, const json_t *result, GError **error)
{
    const Turn *turn = step->call.turn;
    g_autoptr(Transaction) transaction = store_begin(step->call.tools->store, error);
    if (!transaction)
        return false;
    json_auto_t *detail = json_pack("{s:I, s:b, s:b}", "turn", (json_int_t)turn->id, "direct", step->context.direct,
                                    "failed", json_get_bool(result, "failed", false));
    history_record(step->call.tools->store, &(HistoryEntry){.thread = turn->thread->id,
                                                            .actor = turn->requester.id,
                                                            .action = step->tool ? step->name : "unknown_tool",
                                                            .subject = subject_of(step),
                                                            .detail = detail,
                                                            .refusal = step->refusal});
    return store_exec(step->call.tools->store, error,
                      "UPDATE steps SET result = ?, ended_ms = ? WHERE turn = ? AND key = ?", sql_json(result),
                      sql_int(now_ms()), sql_int(turn->id), sql_text(step->key)) &&
           (!step->code_ms || usage_record(step->call.tools->store, turn->thread->id, turn->id,
                                           &(Usage){.code_ms = step->code_ms}, error)) &&
           store_commit(transaction, error);
}

/* The effect has happened, and only this thread knows how it went. */
static bool keep_result(const Step *step, const json_t *result, GError **error)
{
    Turn *turn = step->call.turn;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        turn->store_failures = store_outage_failures();
        if (store_result(step, result, &cause))
            return true;
        if (!turn_awaits_store(turn) || !store_await_writable(step->call.tools->store, turn->wait) ||
            !wait_sleep(STORE_RETRY_S, turn->wait, NULL))
            return fail_take(error, &cause);
    }
}

static bool store_intent(Tools *tools, const Turn *turn, const char *key, const char *name, const json_t *args,
                         GError **error)
{
    json_auto_t *masked = secret_mask_json(args);
    return store_exec(tools->store, error,
                      "INSERT INTO steps (turn, key, tool, args, started_ms) VALUES (?, ?, ?, coalesce(?, '{}'), ?)",
                      sql_int(turn->id), sql_text(key), sql_text(name), sql_json(masked), sql_int(now_ms()));
}

json_t *tool_run(Tools *tools, Turn *turn, const char *key, const char *name, json_t *args, bool direct, GError **error)
{
    json_auto_t *stored = store_row(tools->store, error, "SELECT result FROM steps WHERE turn = ? AND key = ?",
                                    sql_int(turn->id), sql_text(key));
    if (!stored)
        return NULL;
    if (json_is_object(json_object_get(stored, "result")))
        return with_text(json_object_get(stored, "result"));
    if (turn_is_suspended(turn))
        return or_null(wait_check(turn->wait, error));
    if (json_is_null(stored) && !store_intent(tools, turn, key, name, args, error))
        return NULL;

    g_autofree char *call_key = g_strdup_printf("turn-%" PRId64 "-%s", turn->id, key);
    g_auto(Step) step = {.key = key,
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
    perform(&step, args, json_is_object(stored));
    if ((step.refusal || step.call.failed) && turn_is_suspended(turn))
        return or_null(wait_check(turn->wait, error));
    if (step.refusal && step.tool && step.tool->repeatable && turn_awaits_store(turn))
        return or_null(fail_take(error, &step.refusal));
    json_auto_t *result = build_result(&step);
    return keep_result(&step, result, error) ? with_text(result) : NULL;
}

const char *call_repo(const ToolCall *call)
{
    return json_get_text(call->args, "repo", NULL);
}
