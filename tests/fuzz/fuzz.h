/* What the fuzz targets share. A target asserts its parser's promises for one input. */
#pragma once
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A number that the input decides, for sizes and cuts. Taking it from a hash leaves a seed exactly what is sent. */
static inline size_t fuzz_choose(const uint8_t *data, size_t size, size_t least, size_t most)
{
    size_t hash = 5381;
    for (size_t i = 0; i < size; i++)
        hash = hash * 33 + data[i];
    return least + hash % (most - least + 1);
}

static inline void assert_utf8(const char *text)
{
    g_assert_true(text && g_utf8_validate(text, -1, NULL));
}

/* Either a result or a reason, never both. */
static inline void assert_explained(bool succeeded, const GError *error)
{
    g_assert_true(succeeded ? !error : error && error->domain == THIMBLE_ERROR && *error->message);
}
