/* Each pass reads what to do next from the transcript, so a turn goes on after a restart wherever it was. */
#include "bot/agent/loop.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/loop_steps.h"
#include "bot/agent/state.h"
#include "bot/config/settings.h"
#include "bot/review/receipts/receipts.h"
#include "bot/store/store.h"
#include "bot/tools/tool.h"

enum { MAX_UNUSABLE_REPLIES = 3, MAX_CALL_ID_BYTES = 40 };

static json_t *failed_result(const char *code, const char *reason, const char *detail)
{
    return json_pack("{s:s+++, s:b}", "text", code, ": ", reason, detail, "failed", true);
}

static json_t *result_of(Agent *agent, Turn *turn, const json_t *call, GError **error)
{
    const char *problem = json_get_text(call, "problem", NULL);
    if (json_get_int(call, "turn", 0) != turn->id)
        return failed_result("interrupted", "the turn ended before this call had a result. ",
                             "It may have run in part, or not at all.");
    if (problem)
        return failed_result("invalid", "the call was not run, because its arguments are ", problem);
    /* A copy, since what the model said must never change. */
    json_auto_t *args = json_deep_copy(json_object_get(call, "args"));
    return tool_run(agent->tools, turn, json_get_text(call, "key", ""), json_get_text(call, "name", ""), args, false,
                    error);
}

/* Goes on after a stop too: the remaining calls then get that as their result. */
static bool answer_calls(Agent *agent, Transcript *transcript, GError **error)
{
    Turn *turn = transcript->turn;
    while (json_array_size(transcript->calls) > 0) {
        const json_t *call = json_array_get(transcript->calls, 0);
        json_auto_t *result = result_of(agent, turn, call, error);
        if (!result)
            return false;
        g_autoptr(GString) text = g_string_new(json_get_text(result, "text", ""));
        json_auto_t *images = json_array();
        loop_add_pictures(agent, turn, json_object_get(result, "images"), images, text);
        if (turn_is_suspended(turn))
            return fail(error, ERROR_INTERRUPTED, "the service is going down");
        json_t *item =
            json_pack("{s:s, s:s, s:o, s:O, s:b}", "role", "tool", "call", json_get_text(call, "id", ""), "text",
                      json_text(text->str), "images", images, "failed", json_get_bool(result, "failed", false));
        if (!transcript_add_take(agent, transcript, item, error))
            return false;
    }
    return true;
}

static bool id_is_used(const json_t *items, const char *id)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        if (g_str_equal(json_get_text(json_array_get(items, i), "call", ""), id))
            return true;
    return false;
}

/* Servers repeat ids, omit them, or use characters that the thread's next provider would reject. */
static void mend_call_ids(const Transcript *transcript, json_t *parts)
{
    json_auto_t *seen = json_array();
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (parts, index, part) {
        if (!part_is(part, "call"))
            continue;
        const char *id = json_get_text(part, "id", "");
        size_t length = strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-");
        if (length == 0 || length > MAX_CALL_ID_BYTES || id[length] || json_array_has_text(seen, id) ||
            id_is_used(transcript->items, id)) {
            g_autofree char *random = text_random_hex(12);
            json_object_set_new(part, "id", json_sprintf("call_%s", random));
        }
        json_array_append(seen, json_object_get(part, "id"));
    }
}

/* Drops a reply that cannot be used, and tells the model why. */
static bool reject_reply(Agent *agent, Transcript *transcript, const ModelReply *reply, int in_a_row, GError **error)
{
    bool cut_off = reply->ending == MODEL_CUT_OFF;
    if (in_a_row < MAX_UNUSABLE_REPLIES) {
        const char *advice = cut_off
                                 ? "Your reply reached the output limit and was dropped; none of its calls ran. Split "
                                   "the work into smaller calls: write a long file in several pieces."
                                 : "Your reply was empty. Go on with the work, or write your final message.";
        return transcript_add_take(agent, transcript, transcript_note(advice), error);
    }
    if (!cut_off)
        return fail(error, ERROR_FAILED, "the model's reply was empty %d times in a row", in_a_row);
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

static bool take_step(Agent *agent, Transcript *transcript, int *unusable, GError **error)
{
    Turn *turn = transcript->turn;
    int64_t limit = setting_number(agent->config, SETTING_turn_max_steps);
    if (transcript->steps >= limit)
        return fail(error, ERROR_TURN_LIMIT_REACHED,
                    "this turn has reached its limit of %" G_GINT64_FORMAT " steps (turn_max_steps)", limit);
    /* A message sent after a stop belongs to the next turn. */
    if (!wait_check(turn->wait, error) || !loop_add_input(agent, transcript, error))
        return false;
    g_autoptr(Model) model = model_open(agent->store, agent->config, agent->connections, turn->thread->agent, error);
    if (!model)
        return false;
    show_thinking(transcript);
    g_autoptr(ModelReply) reply = loop_ask(agent, transcript, model, error);
    if (!reply)
        return false;
    if (!is_usable(reply))
        return reject_reply(agent, transcript, reply, ++*unusable, error);
    *unusable = 0;
    mend_call_ids(transcript, reply->parts);
    json_t *item =
        json_pack("{s:s, s:s, s:O, s:I, s:b}", "role", "assistant", "model", model->name, "parts", reply->parts,
                  "tokens", (json_int_t)reply->tokens, "cut_off", reply->ending == MODEL_CUT_OFF);
    return transcript_add_take(agent, transcript, item, error);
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

/* An answer ends the turn only once its pushes are checked, and not if a receipt that failed goes back. */
static bool has_ended(Agent *agent, Transcript *transcript, GError **error)
{
    const json_t *ending = ending_of(transcript);
    if (!ending || json_object_get(ending, "failure"))
        return ending != NULL;
    if (!receipts_await(agent->receipts, transcript->turn, RECEIPTS_WAIT, error))
        return false;
    const char *advice = NULL;
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    return transaction && receipts_send_back(agent->receipts, transcript->turn, &advice, error) &&
           (!advice || transcript_add_take(agent, transcript, transcript_note(advice), error)) &&
           store_commit(transaction, error) && !advice;
}

static char *answer_of(Agent *agent, const Turn *turn, const json_t *ending, GError **error)
{
    if (json_object_get(ending, "failure"))
        return or_null(fail_from_json(error, json_object_get(ending, "failure")));
    g_autofree char *text = g_strstrip(parts_text(json_object_get(ending, "parts")));
    bool cut_off = json_get_bool(ending, "cut_off", false);
    g_autofree char *answer = g_strconcat(
        text, cut_off ? "\n\n_This was cut off at the model's output limit. Reply \"continue\" for the rest._" : "",
        NULL);
    return receipts_qualify(agent->receipts, turn, answer);
}

static void name_time_limit(Agent *agent, const Turn *turn, GError **fault)
{
    if (!error_is(*fault, ERROR_TIMED_OUT) || wait_remaining_ms(turn->wait) > 0)
        return;
    g_autofree char *limit = text_duration(setting_number(agent->config, SETTING_turn_max_s));
    g_clear_error(fault);
    fail(fault, ERROR_TURN_LIMIT_REACHED, "this turn has reached its limit of %s (turn_max_s)", limit);
}

/* So that the model does not take the request up again unasked. It leaves out the reason, which may be a
 * provider's words. Reads the store afresh, which may be what failed. */
static void note_failure(Agent *agent, Turn *turn, const GError *fault)
{
    g_autoptr(Transcript) transcript = transcript_open(agent, turn, NULL);
    if (!transcript || transcript->input)
        return;
    g_autofree char *text = g_strdup_printf("That turn ended early (%s). Go on with it only if you are asked to.",
                                            error_code_name(error_code(fault)));
    json_t *note = transcript_note(text);
    json_object_set_new(note, "failure", error_to_json(fault));
    transcript_add_take(agent, transcript, note, NULL);
}

char *loop_run(Agent *agent, Turn *turn, GError **error)
{
    g_autoptr(Transcript) transcript = transcript_open(agent, turn, error);
    if (!transcript)
        return NULL;
    g_autoptr(GError) fault = NULL;
    int unusable = 0;
    while (!fault && !has_ended(agent, transcript, &fault))
        if (!fault && answer_calls(agent, transcript, &fault))
            take_step(agent, transcript, &unusable, &fault);
    if (!fault)
        return answer_of(agent, turn, ending_of(transcript), error);
    name_time_limit(agent, turn, &fault);
    if (!turn_is_suspended(turn) && !turn_awaits_store(turn))
        note_failure(agent, turn, fault);
    return or_null(fail_take(error, &fault));
}
