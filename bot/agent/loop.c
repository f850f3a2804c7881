/* Each pass reads what to do next from the transcript, so a turn goes on after a restart wherever it was. */
#include "bot/agent/loop.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/loop_steps.h"
#include "bot/config/settings.h"
#include "bot/conversation/imitation.h"
#include "bot/review/receipts/receipts.h"
#include "bot/store/transcript.h"
#include "bot/tools/table.h"

enum { MAX_UNUSABLE_REPLIES = 3 };

#define REPEAT_WARNING \
    "\n[Thimble: you have repeated this same call and it has failed each time. Do not repeat it: try something " \
    "different, or stop and say what is in the way. If it keeps failing like this, the turn will be ended.]"

static void loop_clear(Loop *loop)
{
    transcript_free(loop->transcript);
    model_free(loop->model);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loop, loop_clear)

static bool recall_repeats(Loop *loop, GError **error)
{
    g_autoptr(GPtrArray) outcomes =
        transcript_call_outcomes(loop->store, loop->turn->thread->id, loop->turn->id, error);
    for (guint i = 0; outcomes && i < outcomes->len; i++) {
        const CallOutcome *outcome = outcomes->pdata[i];
        repeats_note(&loop->repeats, outcome->reply, outcome->fingerprint, outcome->failed);
    }
    return outcomes != NULL;
}

/* An unknown tool fails whatever its arguments, and malformed ones are all alike. */
static int64_t fingerprint_of(const json_t *call, const char *success)
{
    const char *name = json_get_text(call, "name", "");
    bool args_matter = !json_object_get(call, "problem") && tool_find(name, NULL);
    return repeats_fingerprint(name, args_matter ? json_object_get(call, "args") : NULL, success);
}

/* Notes how the call went, also in its item, for after a restart. `success` is its text, or NULL if it failed. Adds a
 * warning to `remarks` if one is due. */
static void watch_repeats(Loop *loop, const json_t *call, const char *success, json_t *item, GString *remarks)
{
    int64_t reply = json_get_int(call, "reply", 0);
    int64_t fingerprint = fingerprint_of(call, success);
    repeats_note(&loop->repeats, reply, fingerprint, !success);
    json_object_update_new(item,
                           json_pack("{s:I, s:I}", "reply", (json_int_t)reply, "fingerprint", (json_int_t)fingerprint));
    if (!success && loop->repeats.count >= REPEATS_TO_WARN)
        g_string_append(remarks, REPEAT_WARNING);
}

/* Fills in the call's item and its remarks, and returns its text. */
static char *run_call(Loop *loop, const json_t *call, json_t *item, GString *remarks, GError **error)
{
    if (json_get_int(call, "turn", 0) != loop->turn->id)
        return g_strdup(
            "interrupted: the turn ended before this call had a result. It may have run in part, or not at all.");
    const char *problem = json_get_text(call, "problem", NULL);
    if (problem) {
        watch_repeats(loop, call, NULL, item, remarks);
        return g_strconcat("invalid: the call was not run, because its arguments are ", problem, NULL);
    }
    /* A copy, since what the model said must never change. */
    json_auto_t *args = json_deep_copy(json_object_get(call, "args"));
    g_autoptr(StepResult) result = tool_run(loop->parts->tools, loop->turn, json_get_text(call, "key", ""),
                                            json_get_text(call, "name", ""), args, false, error);
    if (!result)
        return NULL;
    json_object_update_new(item, json_pack("{s:I, s:b}", "step", (json_int_t)result->step, "failed", result->failed));
    loop_add_pictures(loop, result->images, json_object_get(item, "images"), remarks);
    char *text = step_result_text(result);
    /* A restart is not the call's failure. */
    if (!error_is(result->refusal, ERROR_INTERRUPTED))
        watch_repeats(loop, call, result->failed ? NULL : text, item, remarks);
    return text;
}

/* Goes on after a stop too: the remaining calls then get that as their result. */
static bool answer_calls(Loop *loop, GError **error)
{
    while (json_array_size(loop->transcript->calls) > 0) {
        const json_t *call = json_array_get(loop->transcript->calls, 0);
        json_auto_t *item = json_pack("{s:s, s:s, s:[], s:b}", "role", "tool", "call", json_get_text(call, "id", ""),
                                      "images", "failed", true);
        g_autoptr(GString) remarks = g_string_new(NULL);
        g_autofree char *result = run_call(loop, call, item, remarks, error);
        if (!result)
            return false;
        if (turn_is_suspended(loop->turn))
            return wait_check(loop->turn->wait, error);
        g_autofree char *text = g_strconcat(result, remarks->str, NULL);
        json_object_set_new(item, "text", json_text(text));
        if (remarks->len > 0)
            json_object_set_new(item, "remarks", json_text(remarks->str));
        if (!transcript_add_take(loop->transcript, json_steal(&item), error))
            return false;
    }
    return true;
}

/* Drops a reply that cannot be used, and tells the model why. */
static bool reject_reply(Loop *loop, const ModelReply *reply, GError **error)
{
    int in_a_row = ++loop->unusable_replies;
    bool cut_off = reply->ending == MODEL_CUT_OFF;
    if (in_a_row < MAX_UNUSABLE_REPLIES) {
        const char *advice = cut_off
                                 ? "Your reply reached the output limit and was dropped; none of its calls ran. Split "
                                   "the work into smaller calls: write a long file in several pieces."
                                 : "Your reply was empty. Go on with the work, or write your final message.";
        return transcript_add_take(loop->transcript, transcript_note(advice), error);
    }
    if (!cut_off)
        return fail(error, ERROR_FAILED, "the model's reply was empty %d times in a row (the server's reason: %s)",
                    in_a_row, reply->stop_reason ?: "none");
    return fail(error, ERROR_LIMIT_REACHED,
                "the model's reply was cut off at its output limit %d times in a row" NEXT_STEP
                "Ask for the work in smaller pieces, or have an admin raise model_output_tokens.",
                in_a_row);
}

static bool is_usable(const ModelReply *reply)
{
    if (reply->ending == MODEL_CUT_OFF && parts_have(reply->parts, "call"))
        return false;
    return json_array_size(reply->parts) > 0;
}

/* What the model said beside its latest calls is the best account of what it is doing. */
static void show_thinking(const Transcript *transcript)
{
    const json_t *reply = NULL;
    for (size_t i = json_array_size(transcript->items); !reply && i-- > 0;)
        if (item_is(json_array_get(transcript->items, i), "assistant"))
            reply = json_array_get(transcript->items, i);
    bool current = json_get_int(reply, "turn", 0) == transcript->turn->id;
    g_autofree char *said = parts_text(current ? json_object_get(reply, "parts") : NULL);
    turn_progress(transcript->turn, "Thinking", *said ? said : NULL);
}

static bool check_limits(const Loop *loop, GError **error)
{
    int64_t limit = setting_number(loop->config, SETTING_turn_max_steps);
    if (loop->transcript->steps >= limit)
        return fail(error, ERROR_TURN_LIMIT_REACHED,
                    "this turn has reached its limit of %" G_GINT64_FORMAT " steps (turn_max_steps)", limit);
    if (loop->repeats.count >= REPEATS_TO_END)
        return fail(error, ERROR_REPEATED_FAILURE,
                    "the model repeated failed calls %u times with nothing new between, though it was told so",
                    loop->repeats.count);
    return wait_check(loop->turn->wait, error);
}

/* An answer is progress, which is worth a write once the turn has been restarted. A reply with calls is none: they may
 * be what crashes the service. */
static bool add_reply(Loop *loop, ModelReply *reply, GError **error)
{
    loop->unusable_replies = 0;
    bool was_revised = false;
    if (!transcript_refresh(loop->transcript, &was_revised, error))
        return false;
    parts_mend_call_ids(reply->parts, loop->transcript->items);
    json_auto_t *item =
        json_pack("{s:s, s:s, s:O, s:I, s:b}", "role", "assistant", "model", loop->model->name, "parts", reply->parts,
                  "tokens", (json_int_t)reply->tokens, "cut_off", reply->ending == MODEL_CUT_OFF);
    if (was_revised)
        transcript_drop_reasoning(item);
    /* Outside a transaction, where a write waits an outage out: the reply has been paid for. */
    if (!transcript_add_take(loop->transcript, json_steal(&item), error))
        return false;
    if (parts_have(reply->parts, "call") || loop->turn->state.stalled_starts <= 1)
        return true;
    g_autoptr(Transaction) transaction = store_begin(loop->store, error);
    return transaction && turn_commit_step(loop->store, loop->turn, transaction, error);
}

static bool take_step(Loop *loop, GError **error)
{
    /* The limits first: a message sent after a stop belongs to the next turn. */
    if (!check_limits(loop, error) || !loop_add_input(loop, error))
        return false;
    model_free(loop->model);
    loop->model = model_open(loop->store, loop->config, loop->parts->connections, loop->turn->thread->agent, error);
    if (!loop->model)
        return false;
    if (loop->tries.failures == 0)
        show_thinking(loop->transcript);
    g_autoptr(GError) fault = NULL;
    g_autoptr(ModelReply) reply = loop_ask(loop, &fault);
    /* Each try is a whole step, so that it has the messages and the settings as they are by then. */
    if (!reply)
        return loop->tries.again ? loop_await_retry(loop, fault, error) : fail_take(error, &fault);
    return is_usable(reply) ? add_reply(loop, reply, error) : reject_reply(loop, reply, error);
}

/* The item that ended this turn, an answer or a note of its failure; NULL if it has not ended. */
static const json_t *ending_of(const Transcript *transcript)
{
    const json_t *last = json_array_get(transcript->items, json_array_size(transcript->items) - 1);
    bool answers = item_is(last, "assistant") && json_array_size(transcript->calls) == 0;
    return json_get_int(last, "turn", 0) == transcript->turn->id && (answers || json_object_get(last, "failure"))
               ? last
               : NULL;
}

static char *words_of(const json_t *answer)
{
    g_autofree char *text = g_strstrip(parts_text(json_object_get(answer, "parts")));
    g_autofree char *labelled = imitation_label(text);
    bool cut_off = json_get_bool(answer, "cut_off", false);
    return g_strconcat(
        labelled, cut_off ? "\n\n_This was cut off at the model's output limit. Reply \"continue\" for the rest._" : "",
        NULL);
}

/* A turn with receipts may answer several times, so each answer's key ends with its row. */
static bool post_before_receipts(Loop *loop, const json_t *answer, GError **error)
{
    const Turn *turn = loop->turn;
    g_autofree char *key =
        g_strdup_printf("turn-%" PRId64 "-answer-%" PRId64, turn->id, json_get_int(answer, "row", 0));
    g_autofree char *text = words_of(answer);
    g_autofree char *record = NULL;
    loop->answer_is_posted =
        receipts_write_turn_record(loop->parts->receipts, turn, text, &record, error) &&
        post_add(turn->conversations, turn->thread, &(Post){.key = key, .text = text, .record = record}, error);
    return loop->answer_is_posted;
}

/* An answer to a turn that has pushed is posted at once. The turn then waits, and goes on if a receipt goes back. */
static bool has_ended(Loop *loop, GError **error)
{
    const json_t *ending = ending_of(loop->transcript);
    if (!ending || json_object_get(ending, "failure"))
        return ending != NULL;
    Receipts *receipts = loop->parts->receipts;
    bool has_pushed = false;
    if (!receipts_of_turn_exist(receipts, loop->turn, &has_pushed, error))
        return false;
    if (!has_pushed)
        return true;
    if (!post_before_receipts(loop, ending, error) || !receipts_await(receipts, loop->turn, error))
        return false;
    const char *advice = NULL;
    g_autoptr(Transaction) transaction = store_begin(loop->store, error);
    return transaction && receipts_send_back(receipts, loop->turn, &advice, error) &&
           (!advice || transcript_add_take(loop->transcript, transcript_note(advice), error)) &&
           store_commit(transaction, error) && !advice;
}

static char *answer_of(const Loop *loop, GError **error)
{
    const json_t *ending = ending_of(loop->transcript);
    if (json_object_get(ending, "failure"))
        return or_null(fail_from_json(error, json_object_get(ending, "failure")));
    return loop->answer_is_posted ? g_strdup("") : words_of(ending);
}

static void name_time_limit(const Loop *loop, GError **fault)
{
    if (!error_is(*fault, ERROR_TIMED_OUT) || wait_remaining_ms(loop->turn->wait) > 0)
        return;
    g_autofree char *limit = text_duration(setting_number(loop->config, SETTING_turn_max_s));
    g_clear_error(fault);
    fail(fault, ERROR_TURN_LIMIT_REACHED, "this turn has reached its limit of %s (turn_max_s)", limit);
}

char *loop_describe_failure(const GError *fault)
{
    return g_strdup_printf("That turn ended early (%s). Go on with it only if you are asked to.",
                           error_code_name(error_code(fault)));
}

/* Reads the transcript afresh, since a failed write leaves the one in memory ahead of the store. */
static void note_failure(const Loop *loop, const GError *fault)
{
    g_autoptr(Transcript) transcript = transcript_open(loop->store, loop->turn, NULL);
    if (!transcript || transcript->input || !transcript_begin(transcript, 0, NULL, NULL))
        return;
    g_autofree char *text = loop_describe_failure(fault);
    json_t *note = transcript_note(text);
    json_object_set_new(note, "failure", error_to_json(fault));
    transcript_add_take(transcript, note, NULL);
}

char *loop_run(const LoopParts *parts, Turn *turn, GError **error)
{
    g_auto(Loop) loop = {.parts = parts, .store = parts->tools->store, .config = parts->tools->config, .turn = turn};
    loop.transcript = transcript_open(loop.store, turn, error);
    if (!loop.transcript || !recall_repeats(&loop, error))
        return NULL;
    g_autoptr(GError) fault = NULL;
    while (!fault && !has_ended(&loop, &fault))
        if (!fault && answer_calls(&loop, &fault))
            take_step(&loop, &fault);
    if (!fault)
        return answer_of(&loop, error);
    name_time_limit(&loop, &fault);
    if (!turn_is_suspended(turn) && !turn_awaits_store(turn))
        note_failure(&loop, fault);
    return or_null(fail_take(error, &fault));
}
