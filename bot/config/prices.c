#include "bot/config/prices.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

enum { HIGHEST_PRICE = 100000 };

static const Price assumed = {.input = 30, .output = 150, .cache_read = 3, .cache_write = 37.5, .is_assumed = true};

/* INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]]; a cache price that is left out is the input's. */
static bool parse_price(const char *text, Price *price)
{
    g_auto(GStrv) fields = g_strsplit(text, ",", -1);
    double values[4] = {0};
    size_t count = g_strv_length(fields);
    if (count < 2 || count > G_N_ELEMENTS(values))
        return false;
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        values[i] = g_ascii_strtod(fields[i], &end);
        if (end == fields[i] || *end || !(values[i] >= 0 && values[i] <= HIGHEST_PRICE))
            return false;
    }
    *price = (Price){values[0], values[1], values[count > 2 ? 2 : 0], values[count > 3 ? 3 : 0], false};
    return true;
}

bool price_find(const char *table, const char *model, Price *price, GError **error)
{
    g_auto(GStrv) entries = g_strsplit_set(table, " \t\r\n;", -1);
    bool found = false;
    *price = assumed;
    for (char **entry = entries; *entry; entry++) {
        char *equals = strrchr(*entry, '=');
        Price parsed = {0};
        if (!**entry)
            continue;
        if (!equals || !parse_price(equals + 1, &parsed))
            return fail(error, ERROR_INVALID, "'%s' in model_prices is not MODEL=INPUT,OUTPUT,CACHE_READ,CACHE_WRITE",
                        *entry);
        *equals = '\0';
        if (!found && g_pattern_match_simple(*entry, model)) {
            *price = parsed;
            found = true;
        }
    }
    return true;
}

int64_t price_micros(const Price *price, const Usage *usage)
{
    return llround(price->input * (double)usage->input_tokens + price->output * (double)usage->output_tokens +
                   price->cache_read * (double)usage->cache_read_tokens +
                   price->cache_write * (double)usage->cache_write_tokens);
}
