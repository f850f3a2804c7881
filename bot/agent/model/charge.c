#include "bot/agent/model/charge.h"

#include <math.h>

#include "base/json.h"
#include "bot/agent/model/protocol.h"

enum { BYTES_PER_TOKEN = 4, HOUR_PRICE_FACTOR = 2 /* of the input's price, for a cache entry that lasts an hour */ };

typedef struct {
    const char *id;
    Usage usage;
    int64_t hour_tokens;
    const Usage *estimate; /* priced in place of `usage`; optional */
} Charge;

static bool record(const Model *model, const ModelRequest *request, Charge *charge, GError **error)
{
    g_autofree char *name = g_strconcat(model->protocol->name, "/", charge->id, NULL);
    Price price = {0};
    if (!price_find(model->prices, name, &price, error))
        return false;
    Usage *usage = &charge->usage;
    usage->cache_write_tokens = MAX(usage->cache_write_tokens, charge->hour_tokens);
    double surcharge = (HOUR_PRICE_FACTOR * price.input - price.cache_write) * (double)charge->hour_tokens;
    if (usage->cost_micros == 0)
        usage->cost_micros = price_micros(&price, charge->estimate ?: usage) + llround(surcharge);
    Usage row = *usage;
    row.model = name;
    return usage_record(model->store, request->thread, request->turn, &row, error);
}

/* A model that declined is paid if it had begun to write. The last attempt is the reply's own. */
static bool record_declined(const Model *model, const ModelRequest *request, const json_t *attempts, GError **error)
{
    for (size_t i = 0; i + 1 < json_array_size(attempts); i++) {
        Charge charge = {.id = json_get_text(json_array_get(attempts, i), "model", model->id)};
        anthropic_count(json_array_get(attempts, i), &charge.usage, &charge.hour_tokens);
        if (charge.usage.output_tokens > 0 && !record(model, request, &charge, error))
            return false;
    }
    return true;
}

bool charge_attempt(const Model *model, const ModelRequest *request, size_t request_bytes, const PartialReply *partial,
                    ModelReply *reply, GError **error)
{
    const Usage *usage = &partial->usage;
    if (!reply && !usage->input_tokens && !usage->cache_read_tokens && !usage->cache_write_tokens)
        return true;
    Charge charge = {.id = partial->fallback ?: model->id, .usage = *usage, .hour_tokens = partial->hour_tokens};
    Usage estimate = {0};
    /* A server that counts no tokens must not get past the budget. */
    if (reply && reply->tokens == 0) {
        estimate.input_tokens = MIN((int64_t)request_bytes / BYTES_PER_TOKEN, model->context_tokens);
        estimate.output_tokens = (int64_t)json_dumpb(reply->parts, NULL, 0, JSON_COMPACT) / BYTES_PER_TOKEN;
        charge.estimate = &estimate;
    }
    if (!record_declined(model, request, partial->attempts, error) || !record(model, request, &charge, error))
        return false;
    if (reply)
        reply->usage = charge.usage;
    return true;
}
