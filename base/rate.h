/* Counts how often something happens in a minute, for each of many keys. Any thread may use it. */
#pragma once
#include <stdint.h>

typedef struct Rates Rates;

Rates *rates_new(void);
void rates_free(Rates *rates);

/* Counts one more, and returns how many that makes in the key's minute, which began with the first of them. */
int64_t rates_count(Rates *rates, const char *key);
