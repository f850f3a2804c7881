/* Getting the model's next reply: the checks before it, its cost, and what to do when the provider will not take the
 * conversation. */
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/agent/loop_steps.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"

enum {
    COMPACT_AT_PERCENT = 70,
    MAX_COMPACTIONS = 3, /* for one reply */
    POST_OUTAGE_AFTER_S = 10,
    MAX_QUOTED_BYTES = 600,
    /* Anthropic takes 100 pictures and 32 MB in a request, and base64 adds a third. */
    MAX_IMAGES = 90,
    MAX_IMAGE_BYTES = 18 << 20,
};

static bool check_spend(Loop *loop, GError **error)
{
    int64_t limit = setting_number(loop->config, SETTING_turn_max_usd);
    Usage total = {0};
    if (!usage_total(loop->store, loop->turn->thread->id, loop->turn->id, &total, error))
        return false;
    if (limit == 0 || total.cost_micros < limit * 1000000)
        return true;
    return fail(error, ERROR_TURN_LIMIT_REACHED,
                "this turn has spent $%.2f on the model, and its limit is $%" G_GINT64_FORMAT " (turn_max_usd)",
                (double)total.cost_micros / 1e6, limit);
}

/* Says it once in a turn. */
static bool post_notice(Loop *loop, const char *subject, const char *text, GError **error)
{
    g_autofree char *key = g_strdup_printf("turn-%" G_GINT64_FORMAT "-model-%s", loop->turn->id, subject);
    return post_add(loop->turn->conversations, loop->turn->thread, &(Post){.key = key, .text = text}, error);
}

bool loop_await_retry(Loop *loop, const GError *cause, GError **error)
{
    ModelTries *tries = &loop->tries;
    log_warn("asking %s again in %.1f s: %s", loop->model->name, tries->delay_s, cause->message);
    turn_progress(loop->turn, "Waiting for the model", cause->message);
    g_autofree char *said = post_format_code(cause->message, MAX_QUOTED_BYTES);
    g_autofree char *text =
        g_strdup_printf("The model is unavailable: %s\nI am waiting for it, and will go on by myself "
                        "when it is back. Say `stop` to give up.",
                        said);
    tries->again = false;
    tries->waited_s += tries->delay_s;
    return (tries->waited_s < POST_OUTAGE_AFTER_S || post_notice(loop, "outage", text, error)) &&
           wait_sleep(tries->delay_s, loop->turn->wait, error);
}

static bool post_fallback(Loop *loop, const char *fallback, GError **error)
{
    g_autofree char *asked = post_format_code(loop->model->id, MAX_QUOTED_BYTES);
    g_autofree char *answered = post_format_code(fallback, MAX_QUOTED_BYTES);
    g_autofree char *text = g_strdup_printf("%s declined, so %s answered in its place.", asked, answered);
    return post_notice(loop, "fallback", text, error);
}

static bool check_budgets(Loop *loop, GError **error)
{
    const Thread *thread = loop->turn->thread;
    Usage total = {0};
    return (!thread->scope || usage_total(loop->store, thread->id, 0, &total, error)) &&
           authorize_spending(loop->store, loop->config, error, ACTION_ASK_MODEL, .agent = thread->agent,
                              .scope = thread->scope, .principal = loop->turn->requester.id,
                              .thread = &(ThreadFacts){.cost_micros = total.cost_micros});
}

static ModelReply *send_if_allowed(Loop *loop, ModelRequest request, GError **error)
{
    if (!wait_check(loop->turn->wait, error) || !check_budgets(loop, error) || !check_spend(loop, error))
        return NULL;
    request.thread = loop->turn->thread->id;
    request.turn = loop->turn->id;
    g_autoptr(ModelReply) reply = model_send(loop->model, &request, &loop->tries, loop->turn->wait, error);
    if (reply && reply->fallback && !post_fallback(loop, reply->fallback, error))
        return NULL;
    return g_steal_pointer(&reply);
}

/* The checks come after the wait, since the budget may be gone by then. */
ModelReply *loop_send(Loop *loop, ModelRequest request, GError **error)
{
    if (!model_queue_enter(loop->parts->model_queue, loop->turn, error))
        return NULL;
    ModelReply *reply = send_if_allowed(loop, request, error);
    model_queue_leave(loop->parts->model_queue, loop->turn);
    return reply;
}

static ModelReply *send_items(Loop *loop, json_t *items, GError **error)
{
    g_autofree char *cache_key =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, loop->turn->thread->workspace.name, -1);
    ModelRequest request = {.system = json_get_text(loop->transcript->prompt, "system", ""),
                            .tools = json_object_get(loop->transcript->prompt, "tools"),
                            .items = items,
                            .cache_key = cache_key};
    return loop_send(loop, request, error);
}

/* Sends ever less of a conversation that was rejected. A trim is stored only once it has helped, so a rejection that
 * has another cause, such as a wrong setting, costs the thread nothing. */
static ModelReply *send_trimmed(Loop *loop, GError **fault)
{
    json_auto_t *trims = json_pack("[{}, {s:i}, {s:i, s:I}]", "keep_images", 0, "keep_images", 0, "withhold",
                                   (json_int_t)loop->turn->id);
    json_auto_t *rejected = json_incref(loop->transcript->items);
    g_autofree char *cause = g_strdup((*fault)->message);
    for (size_t i = 0; i < json_array_size(trims) && error_is(*fault, ERROR_INVALID); i++) {
        json_t *trim = json_array_get(trims, i);
        json_auto_t *items = transcript_trim(loop->transcript->items, trim);
        if (json_equal(items, rejected))
            continue;
        g_clear_error(fault);
        g_autoptr(ModelReply) reply = send_items(loop, items, fault);
        if (reply) {
            log_warn("thread %" G_GINT64_FORMAT " goes on with part of its history left out: %s",
                     loop->turn->thread->id, cause);
            json_object_set_new(trim, "role", json_string("trim"));
            return transcript_add_take(loop->transcript, json_incref(trim), fault) ? g_steal_pointer(&reply) : NULL;
        }
        json_decref(rejected);
        rejected = json_steal(&items);
    }
    return NULL;
}

/* Leaves out the oldest pictures once there are too many, and a third more, so that the cache is not voided at every
 * step. */
static bool limit_images(Loop *loop, GError **error)
{
    int64_t count = 0;
    int64_t bytes = 0;
    int64_t keep = 0;
    for (size_t i = json_array_size(loop->transcript->items); i-- > 0;) {
        const json_t *images = json_object_get(json_array_get(loop->transcript->items, i), "images");
        for (size_t j = json_array_size(images); j-- > 0;) {
            count++;
            bytes += json_get_int(json_array_get(images, j), "size", 0);
            keep += count <= MAX_IMAGES * 2 / 3 && bytes <= MAX_IMAGE_BYTES * 2 / 3;
        }
    }
    return (count <= MAX_IMAGES && bytes <= MAX_IMAGE_BYTES) ||
           transcript_add_take(loop->transcript,
                               json_pack("{s:s, s:I}", "role", "trim", "keep_images", (json_int_t)keep), error);
}

static bool make_room(Loop *loop, GError **error)
{
    if (!limit_images(loop, error))
        return false;
    return loop_estimate_tokens(loop) <= loop->model->context_tokens * COMPACT_AT_PERCENT / 100 ||
           loop_compact(loop, loop->model->context_tokens, error);
}

static bool explain_overflow(GError **fault, GError **error)
{
    if (error_is(*fault, ERROR_CONTEXT_OVERFLOW)) {
        fail_prefix(fault, "summarising the thread did not make it fit");
        fail_next_step(fault,
                       "Start a new thread. If a new one fails too, the model's context is too small: raise it at "
                       "the server, and set model_context_tokens to match.");
    }
    return fail_take(error, fault);
}

/* What drew a refusal would draw one in every later turn too. */
static ModelReply *leave_out_refused(Loop *loop, GError **fault, GError **error)
{
    json_t *trim = json_pack("{s:s, s:I}", "role", "trim", "refused", (json_int_t)loop->turn->id);
    return or_null(transcript_add_take(loop->transcript, trim, error) && fail_take(error, fault));
}

ModelReply *loop_ask(Loop *loop, GError **error)
{
    g_autoptr(GError) fault = NULL;
    int64_t window = loop->model->context_tokens;
    bool ready = make_room(loop, &fault);
    for (int compactions = 0; ready; compactions++) {
        ModelReply *reply = send_items(loop, loop->transcript->items, &fault);
        if (error_is(fault, ERROR_INVALID))
            reply = send_trimmed(loop, &fault);
        if (reply)
            return reply;
        if (error_is(fault, ERROR_MODEL_REFUSED))
            return leave_out_refused(loop, &fault, error);
        if (!error_is(fault, ERROR_CONTEXT_OVERFLOW) || compactions == MAX_COMPACTIONS)
            break;
        g_clear_error(&fault);
        /* The real context is smaller than the setting says. */
        window = MIN(window, loop_estimate_tokens(loop)) * 3 / 4;
        ready = loop_compact(loop, window, &fault);
    }
    return or_null(explain_overflow(&fault, error));
}
