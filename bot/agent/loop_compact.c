/* Keeping a long thread within the model's context. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/loop_quote.h"
#include "bot/agent/loop_steps.h"
#include "bot/store/history.h"

enum {
    BYTES_PER_TOKEN = 4,
    TOKENS_PER_IMAGE = 2000,
    TOKENS_PER_ITEM = 10,
    MIN_ROOM_TOKENS = 1000,
    /* Shares of the room that the system prompt and the tools leave. */
    TAIL_PERCENT = 15,
    REQUESTS_PERCENT = 15,
    SUMMARY_PERCENT = 10,
    RECORD_PERCENT = 60,
    MAX_SUMMARY_BYTES = 24000,
    MAX_RECORDED_BYTES = 4000, /* of one call or result */
    MIN_RECORDED_BYTES = 200,
    SUMMARY_TRIES = 3,
};

static size_t share_in_bytes(int64_t room, int percent)
{
    return (size_t)(room * percent / 100 * BYTES_PER_TOKEN);
}

static int64_t json_tokens(const json_t *value)
{
    return value ? (int64_t)json_dumpb(value, NULL, 0, JSON_COMPACT) / BYTES_PER_TOKEN : 0;
}

static int64_t prompt_tokens(const Loop *loop)
{
    return (int64_t)loop->transcript->prompt_bytes / BYTES_PER_TOKEN;
}

static int64_t item_tokens(const json_t *item)
{
    int64_t tokens = TOKENS_PER_ITEM + (int64_t)(strlen(json_get_text(item, "text", "")) / BYTES_PER_TOKEN +
                                                 json_array_size(json_object_get(item, "images")) * TOKENS_PER_IMAGE);
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (json_object_get(item, "parts"), index, part)
        tokens += (int64_t)strlen(json_get_text(part, "text", "")) / BYTES_PER_TOKEN +
                  json_tokens(json_object_get(part, "args"));
    return tokens;
}

/* The provider's last count, where that is higher than ours: Ollama counts only what it has not silently cut. */
int64_t loop_estimate_tokens(const Loop *loop)
{
    int64_t tokens = prompt_tokens(loop);
    int64_t uncounted = 0;
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (loop->transcript->items, index, item) {
        tokens += item_tokens(item);
        if (g_str_equal(json_get_text(item, "model", ""), loop->model->name))
            uncounted = MAX(0, json_get_int(item, "tokens", 0) - tokens);
    }
    return tokens + uncounted;
}

/* Where the items that stay as they are begin: never between a call and its result. */
static size_t tail_start(const json_t *items, int64_t room)
{
    size_t start = json_array_size(items);
    int64_t tokens = 0;
    for (size_t i = start; i-- > 0;) {
        tokens += item_tokens(json_array_get(items, i));
        if (tokens > room * TAIL_PERCENT / 100)
            break;
        if (!item_is(json_array_get(items, i), "tool"))
            start = i;
    }
    return start;
}

/* A summary reaches the model where people's words do, so a tool's output must not pass for those in it. */
static void record_line(GString *record, const char *label, const char *text, size_t limit)
{
    bool is_quoted = g_str_equal(label, "thread");
    g_autofree char *bounded = is_quoted ? text_head_tail(text, limit) : quote_for_summary(text, limit);
    g_string_append_printf(record, "[%s] %s\n\n", label, bounded);
}

static void record_item(GString *record, const json_t *item, size_t limit, size_t step_limit)
{
    const json_t *parts = json_object_get(item, "parts");
    if (item_is(item, "tool"))
        record_line(record, "result", json_get_text(item, "text", ""), step_limit);
    else if (!parts && !json_object_get(item, "facts"))
        record_line(record, "thread", json_get_text(item, "text", ""), limit / 3);
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (parts, index, part) {
        g_autofree char *args = json_format(json_object_get(part, "args"));
        g_autofree char *label = g_strdup_printf("agent calls %s", json_get_text(part, "name", ""));
        if (part_is(part, "call"))
            record_line(record, label, args, step_limit);
        else if (part_is(part, "text"))
            record_line(record, "agent", json_get_text(part, "text", ""), MAX_RECORDED_BYTES);
    }
}

/* The first `count` items as plain text, which any provider takes. Calls and results give way before people's words. */
static char *write_record(const json_t *items, size_t count, size_t limit)
{
    g_autoptr(GString) record = g_string_new(NULL);
    for (size_t step_limit = MAX_RECORDED_BYTES; step_limit >= MIN_RECORDED_BYTES; step_limit /= 2) {
        g_string_truncate(record, 0);
        for (size_t i = 0; i < count; i++)
            record_item(record, json_array_get(items, i), limit, step_limit);
        if (record->len <= limit)
            break;
    }
    return text_head_tail(record->str, limit);
}

static char *ask_for_summary(Loop *loop, const char *record, GError **error)
{
    json_auto_t *items =
        json_pack("[{s:s, s:s++}]", "role", "user", "text", "<record>\n", record, "</record>\nWrite the summary.");
    ModelRequest request = {.system = model_text("summary.txt"), .items = items};
    g_autoptr(ModelReply) reply = loop_send(loop, request, error);
    return reply ? parts_text(reply->parts) : NULL;
}

static char *summarise(Loop *loop, size_t count, int64_t room, GError **error)
{
    size_t summary_limit = MIN(share_in_bytes(room, SUMMARY_PERCENT), MAX_SUMMARY_BYTES);
    size_t record_limit = share_in_bytes(room, RECORD_PERCENT);
    for (int tries = 1;; tries++, record_limit /= 2) {
        g_autofree char *record = write_record(loop->transcript->items, count, record_limit);
        if (strlen(record) <= summary_limit && tries == 1)
            return g_steal_pointer(&record);
        g_autoptr(GError) fault = NULL;
        g_autofree char *summary = ask_for_summary(loop, record, &fault);
        if (!text_is_empty(summary))
            return quote_for_summary(summary, summary_limit);
        /* A model that will not summarise must not end the thread: the record's start and end will do. */
        if (summary || error_is(fault, ERROR_INVALID) || error_is(fault, ERROR_MODEL_REFUSED))
            return write_record(loop->transcript->items, count, summary_limit);
        if (!error_is(fault, ERROR_CONTEXT_OVERFLOW) || tries == SUMMARY_TRIES)
            return or_null(fail_take(error, &fault));
    }
}

/* What people asked in this turn stays in their own words, newest first while there is room. */
static json_t *open_requests(const json_t *items, size_t count, int64_t turn, int64_t room)
{
    json_t *requests = json_array();
    int64_t left = room * REQUESTS_PERCENT / 100;
    for (size_t i = count; i-- > 0 && left > 0;) {
        json_t *item = json_array_get(items, i);
        if (!item_is(item, "user") || json_get_int(item, "turn", 0) != turn)
            continue;
        g_autofree char *text = text_head_tail(json_get_text(item, "text", ""), (size_t)left * BYTES_PER_TOKEN);
        json_auto_t *alone = json_pack("[o]", json_copy(item));
        json_object_set_new(json_array_get(alone, 0), "text", json_string(text));
        left -= (int64_t)strlen(text) / BYTES_PER_TOKEN;
        json_auto_t *trim = json_pack("{s:I}", "keep_images", (json_int_t)MAX(0, left / TOKENS_PER_IMAGE));
        json_auto_t *kept = transcript_trim(alone, trim);
        left -= (int64_t)json_array_size(json_object_get(json_array_get(kept, 0), "images")) * TOKENS_PER_IMAGE;
        json_array_insert(requests, 0, json_array_get(kept, 0));
    }
    return requests;
}

bool loop_compact(Loop *loop, int64_t window, GError **error)
{
    Turn *turn = loop->turn;
    int64_t room = MAX(window - prompt_tokens(loop), MIN_ROOM_TOKENS);
    size_t start = tail_start(loop->transcript->items, room);
    if (start == 0)
        return true;
    turn_progress(turn, "Summarising the thread so far", NULL);
    g_autofree char *summary = summarise(loop, start, room, error);
    g_autoptr(Transaction) transaction = summary ? store_begin(loop->store, error) : NULL;
    /* The summary may hold words that have been deleted meanwhile. The next step makes another. */
    bool was_revised = false;
    if (!transaction || !transcript_refresh(loop->transcript, &was_revised, error) || was_revised)
        return was_revised;
    json_auto_t *items = transcript_trim(loop->transcript->items, NULL);
    json_auto_t *kept = open_requests(items, start, turn->id, room);
    json_array_append_new(kept,
                          json_pack("{s:s, s:s++}", "role", "note", "text",
                                    "<summary>\nThe thread grew too long. This stands for its earlier part; carry "
                                    "on from where it ends.\n\n",
                                    summary, "\n</summary>"));
    for (size_t i = start; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        json_object_del(item, "tokens");
        if (!json_object_get(item, "facts"))
            json_array_append(kept, item);
    }
    if (!transcript_restart(loop->transcript, kept, error) || !store_commit(transaction, error))
        return false;
    history_record(loop->store, &(HistoryEntry){.thread = turn->thread->id,
                                                .actor = "thimble",
                                                .action = "thread.summarise",
                                                .subject = loop->model->name});
    turn_progress(turn, "Thinking", NULL);
    return loop_add_facts(loop, error);
}
