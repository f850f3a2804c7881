#include "bot/agent/loop_transcript.h"

#include "base/json.h"
#include "base/lock.h"
#include "base/secret.h"
#include "bot/agent/loop_quote.h"
#include "bot/agent/model/model.h"
#include "bot/mcp_servers/catalog.h"
#include "bot/store/revisions.h"
#include "bot/store/transcript.h"
#include "bot/tools/table.h"

#define WITHHELD "[Left out, because the model's provider would not accept it.]"

json_t *transcript_note(const char *text)
{
    g_autofree char *safe = quote_text(text, G_MAXSIZE);
    g_autofree char *tagged = g_strdup_printf("<thimble>\n%s\n</thimble>", safe);
    return json_pack("{s:s, s:o}", "role", "note", "text", json_text(tagged));
}

void transcript_drop_reasoning(json_t *item)
{
    json_t *parts = json_object_get(item, "parts");
    for (size_t i = json_array_size(parts); i-- > 0;) {
        json_object_del(json_array_get(parts, i), "native");
        if (part_is(json_array_get(parts, i), "reasoning"))
            json_array_remove(parts, i);
    }
}

/* A provider signs its reasoning, and would reject it with a mask inside. */
static json_t *masked_copy(const json_t *item)
{
    json_t *masked = secret_mask_json(item);
    const json_t *parts = json_object_get(item, "parts"), *masked_parts = json_object_get(masked, "parts");
    bool is_intact = true;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *native = json_object_get(json_array_get(parts, i), "native");
        is_intact &= !native || json_equal(native, json_object_get(json_array_get(masked_parts, i), "native"));
    }
    if (!is_intact)
        transcript_drop_reasoning(masked);
    return masked;
}

static void drop_images(json_t *item, int64_t *allowance)
{
    json_t *images = json_object_get(item, "images");
    int64_t excess = (int64_t)json_array_size(images) - *allowance;
    *allowance = MAX(0, -excess);
    if (excess <= 0)
        return;
    for (int64_t i = 0; i < excess; i++)
        json_array_remove(images, 0);
    json_object_del(item, "step");
    json_object_set_new(item, "text",
                        json_sprintf("%s\n[Pictures left out here, to stay within what the model accepts: %d]",
                                     json_get_text(item, "text", ""), (int)excess));
}

static void withhold(json_t *item)
{
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (json_object_get(item, "parts"), index, part) {
        if (part_is(part, "call"))
            json_object_set_new(part, "args", json_object());
        else
            json_object_set_new(part, "text", json_string(WITHHELD));
    }
    json_object_del(item, "step");
    if (json_object_get(item, "text"))
        json_object_set_new(item, "text", json_string(WITHHELD));
}

static void withhold_turn(json_t *items, int64_t turn)
{
    size_t start = 0;
    for (size_t i = 0; i < json_array_size(items) && json_get_int(json_array_get(items, i), "turn", 0) != turn; i++)
        if (item_is(json_array_get(items, i), "assistant"))
            start = i + 1;
    for (size_t i = start; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        json_array_clear(json_object_get(item, "images"));
        if (!item_is(item, "note"))
            withhold(item);
    }
}

json_t *transcript_trim(const json_t *items, const json_t *trim)
{
    json_t *trimmed = json_deep_copy(items);
    int64_t allowance = json_get_int(trim, "keep_images", G_MAXINT32);
    int64_t spared_turn = json_get_int(trim, "withhold", 0);
    bool withholding = spared_turn != 0;
    for (size_t i = json_array_size(trimmed); i-- > 0;) {
        json_t *item = json_array_get(trimmed, i);
        transcript_drop_reasoning(item);
        drop_images(item, &allowance);
        bool spared = item_is(item, "user") ? json_get_int(item, "turn", 0) == spared_turn : item_is(item, "note");
        if (withholding && !spared)
            withhold(item);
        withholding = withholding && !item_is(item, "assistant");
    }
    if (json_object_get(trim, "refused"))
        withhold_turn(trimmed, json_get_int(trim, "refused", 0));
    return trimmed;
}

static void await_calls(Transcript *transcript, const json_t *reply)
{
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (json_object_get(reply, "parts"), index, part) {
        if (!part_is(part, "call"))
            continue;
        /* Row ids are never reused, whereas a provider's call ids may be. */
        json_t *call = json_copy(part);
        json_object_set_new(call, "key",
                            json_sprintf("call-%" G_GINT64_FORMAT "-%zu", json_get_int(reply, "row", 0), index));
        json_object_set(call, "reply", json_object_get(reply, "row"));
        json_object_set(call, "turn", json_object_get(reply, "turn"));
        json_array_append_new(transcript->calls, call);
    }
}

/* Gives a result to each awaited call before the one named, so that a damaged row leaves none unanswered. Returns
 * whether the named one was awaited. */
static bool settle_calls_through(Transcript *transcript, const char *id)
{
    while (json_array_size(transcript->calls) > 0) {
        json_auto_t *call = json_incref(json_array_get(transcript->calls, 0));
        json_array_remove(transcript->calls, 0);
        if (g_strcmp0(id, json_get_text(call, "id", "")) == 0)
            return true;
        json_array_append_new(transcript->items,
                              json_pack("{s:s, s:s, s:s, s:b}", "role", "tool", "call", json_get_text(call, "id", ""),
                                        "text", "interrupted: this call's result was lost.", "failed", true));
    }
    return false;
}

/* Calls run as the model wrote them, so they come from `item`. */
static void replay_item(Transcript *transcript, const json_t *item, json_t *masked)
{
    bool awaited = settle_calls_through(transcript, json_get_text(item, "call", NULL));
    if (item_is(item, "tool") && !awaited)
        return;
    await_calls(transcript, item);
    json_object_update(transcript->facts, json_object_get(item, "facts"));
    json_array_append(transcript->items, masked);
    g_clear_pointer(&transcript->input, json_decref);
}

static void replay(Transcript *transcript, json_t *unmasked, json_t *row, int64_t id, int64_t turn)
{
    json_auto_t *place = json_pack("{s:I, s:I}", "row", (json_int_t)id, "turn", (json_int_t)turn);
    json_object_update(unmasked, place);
    json_object_update(row, place);
    if (item_is(row, "start")) {
        json_array_clear(transcript->items);
        json_object_clear(transcript->facts);
    } else if (item_is(row, "input")) {
        json_decref(transcript->input);
        transcript->input = json_incref(json_object_get(row, "messages"));
    } else if (item_is(row, "trim")) {
        json_auto_t *untrimmed = transcript->items;
        transcript->items = transcript_trim(untrimmed, row);
    } else if (json_get_text(row, "text", NULL) || json_array_size(json_object_get(row, "parts")) > 0) {
        replay_item(transcript, unmasked, row);
    }
}

static bool add_as(Transcript *transcript, json_t *row, int64_t turn, GError **error)
{
    int64_t step = json_get_int(row, "step", 0), id = 0;
    json_auto_t *masked = masked_copy(row);
    json_auto_t *stored = json_copy(masked);
    if (step)
        json_object_del(stored, "text");
    if (!transcript_append(transcript->store, transcript->turn->thread->id, turn, json_get_text(row, "role", NULL),
                           stored, step, &id, error))
        return false;
    replay(transcript, row, masked, id, turn);
    return true;
}

bool transcript_add_take(Transcript *transcript, json_t *row, GError **error)
{
    json_auto_t *owned = row;
    transcript->steps += item_is(owned, "assistant");
    return add_as(transcript, owned, transcript->turn->id, error);
}

/* This program's system prompt and tools. Built once for each offer, and never changed. */
typedef struct {
    json_t *json;
    char *text, *id;
} Prompt;

static Prompt prompt_with_take(json_t *tools)
{
    json_t *json = json_pack("{s:s, s:o}", "system", model_text("prompt.txt"), "tools", tools);
    char *text = json_format(json);
    return (Prompt){json, text, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1)};
}

static void prompt_clear(Prompt *prompt)
{
    json_decref(prompt->json);
    g_free(prompt->text);
    g_free(prompt->id);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prompt, prompt_clear)

static const Prompt *current_prompt(unsigned offer)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Prompt prompts[OFFER_ALL + 1];
    HOLD(&lock);
    Prompt *prompt = &prompts[offer & OFFER_ALL];
    if (!prompt->json)
        *prompt = prompt_with_take(tools_describe(offer));
    return prompt;
}

static void use_prompt_take(Transcript *transcript, json_t *prompt, const char *text)
{
    json_decref(transcript->prompt);
    transcript->prompt = prompt;
    transcript->prompt_bytes = strlen(text);
}

bool transcript_restart(Transcript *transcript, const json_t *items, GError **error)
{
    const Prompt *prompt = current_prompt(transcript->offer);
    g_auto(Prompt) own = {0};
    if (json_array_size(transcript->mcp_tools) > 0) {
        json_t *tools = json_copy(json_object_get(prompt->json, "tools"));
        json_array_extend(tools, transcript->mcp_tools);
        own = prompt_with_take(tools);
        prompt = &own;
    }
    use_prompt_take(transcript, json_incref(prompt->json), prompt->text);
    transcript->newly_masked = false;
    g_autoptr(Transaction) transaction = store_begin(transcript->store, error);
    if (!transaction || !prompt_add(transcript->store, prompt->id, prompt->text, error) ||
        !transcript_add_take(
            transcript,
            json_pack("{s:s, s:s, s:i}", "role", "start", "prompt", prompt->id, "offer", (int)transcript->offer),
            error))
        return false;
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (items, index, item) {
        /* What is carried over must not count twice, as a step of its turn or as a repeated call. */
        json_object_del(item, "reply");
        if (!add_as(transcript, item, item_is(item, "assistant") ? 0 : json_get_int(item, "turn", 0), error))
            return false;
    }
    return store_commit(transaction, error);
}

bool transcript_begin(Transcript *transcript, unsigned offer, json_t *mcp_tools, GError **error)
{
    bool gains_tools = transcript->steps == 0 && (offer & ~transcript->offer);
    if (json_is_object(transcript->prompt) && !transcript->newly_masked && !gains_tools)
        return true;
    if (!transcript->mcp_tools)
        transcript->mcp_tools = json_incref(mcp_tools);
    transcript->offer |= offer;
    json_auto_t *kept = transcript_trim(transcript->items, NULL);
    json_array_clear(transcript->calls);
    return transcript_restart(transcript, kept, error);
}

static json_t *mcp_tools_among(const json_t *tools)
{
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (strstr(json_get_text(json_array_get(tools, i), "name", ""), MCP_SEPARATOR))
            json_array_append(found, json_array_get(tools, i));
    return found;
}

static bool load_prompt(Transcript *transcript, const json_t *start, GError **error)
{
    /* Version 0.1.0 wrote no offer, and sent its tools in another form. Its conversations begin anew, with today's. */
    if (!json_object_get(start, "offer"))
        return true;
    const char *id = json_get_text(start, "prompt", "");
    transcript->offer = (unsigned)json_get_int(start, "offer", 0);
    const Prompt *current = current_prompt(transcript->offer);
    g_autofree char *text = NULL;
    if (g_str_equal(id, current->id))
        use_prompt_take(transcript, json_incref(current->json), current->text);
    else if (!prompt_find(transcript->store, id, &text, error))
        return false;
    if (text)
        use_prompt_take(transcript, json_loads(text, 0, NULL), text);
    if (transcript->offer & OFFER_MCP)
        transcript->mcp_tools = mcp_tools_among(json_object_get(transcript->prompt, "tools"));
    return true;
}

/* A damaged row gives NULL, or an item without text. Replaying skips both. */
static json_t *parse_row(const TranscriptRow *row)
{
    json_t *item = json_loads(row->item, 0, NULL);
    json_auto_t *stored = row->step_result ? json_loads(row->step_result, 0, NULL) : NULL;
    g_autoptr(StepResult) result = stored ? step_result_parse(0, stored, NULL) : NULL;
    g_autofree char *text = result ? step_result_text(result) : NULL;
    if (text)
        json_object_set_new(item, "text", json_pack("s+", text, json_get_text(item, "remarks", "")));
    return item;
}

static bool load(Transcript *transcript, GError **error)
{
    const Turn *turn = transcript->turn;
    if (!revisions_count(transcript->store, turn->thread->id, &transcript->revisions, error))
        return false;
    g_autoptr(GPtrArray) rows = transcript_rows(transcript->store, turn->thread->id, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const TranscriptRow *row = rows->pdata[i];
        json_auto_t *item = parse_row(row);
        if (i == 0 && !load_prompt(transcript, item, error))
            return false;
        json_auto_t *masked = masked_copy(item);
        if (item && !json_equal(item, masked)) {
            transcript->newly_masked = true;
            json_object_del(masked, "step");
        }
        replay(transcript, masked, masked, row->id, row->turn);
    }
    return rows && transcript_count_replies(transcript->store, turn->id, &transcript->steps, error);
}

Transcript *transcript_open(Store *store, Turn *turn, GError **error)
{
    g_autoptr(Transcript) transcript = g_new(Transcript, 1);
    *transcript = (Transcript){
        .store = store, .turn = turn, .items = json_array(), .calls = json_array(), .facts = json_object()};
    return load(transcript, error) ? g_steal_pointer(&transcript) : NULL;
}

bool transcript_refresh(Transcript *transcript, bool *was_revised, GError **error)
{
    int64_t revisions = 0;
    if (!revisions_count(transcript->store, transcript->turn->thread->id, &revisions, error))
        return false;
    if (revisions == transcript->revisions)
        return true;
    g_autoptr(Transcript) other = transcript_open(transcript->store, transcript->turn, error);
    if (!other)
        return false;
    Transcript stale = *transcript;
    *transcript = *other;
    *other = stale;
    if (was_revised)
        *was_revised = true;
    return true;
}

void transcript_free(Transcript *transcript)
{
    if (!transcript)
        return;
    json_decref(transcript->prompt);
    json_decref(transcript->mcp_tools);
    json_decref(transcript->items);
    json_decref(transcript->calls);
    json_decref(transcript->input);
    json_decref(transcript->facts);
    g_free(transcript);
}
