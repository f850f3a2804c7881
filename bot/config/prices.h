/* What tokens cost. */
#pragma once
#include "bot/store/usage.h"

/* US dollars a million tokens, which is also millionths of a dollar a token. */
typedef struct {
    double input, output, cache_read, cache_write;
    bool is_assumed; /* no entry matched */
} Price;

/* Looks the model up in a value of the model_prices setting. A model that no entry matches gets a high price, so that
 * a budget still stops it. */
bool price_find(const char *table, const char *model, Price *price, GError **error);

int64_t price_micros(const Price *price, const Usage *usage);
