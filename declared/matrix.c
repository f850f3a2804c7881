#include "declared/matrix.h"

#include "declared/document.h"

/* Whether `entry` has each of `wanted`'s values. With `axes`, only those keys count. */
static bool agrees(const json_t *entry, json_t *wanted, const json_t *axes)
{
    const char *key;
    json_t *value;
    json_object_foreach (wanted, key, value) {
        const json_t *own = json_object_get(entry, key);
        if ((!axes || json_object_get(axes, key)) &&
            !(json_is_object(value) ? agrees(own, value, NULL) : json_equal(own, value)))
            return false;
    }
    return true;
}

static json_t *multiply(const json_t *entries, const char *key, const json_t *values)
{
    json_t *product = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++)
        for (size_t j = 0; j < json_array_size(values) && json_array_size(product) < 4 * MATRIX_MAX_ENTRIES; j++) {
            json_t *entry = json_copy(json_array_get(entries, i));
            json_object_set(entry, key, json_array_get(values, j));
            json_array_append_new(product, entry);
        }
    return product;
}

static void apply_includes(json_t *entries, const json_t *includes, const json_t *axes)
{
    size_t originals = json_array_size(entries);
    for (size_t i = 0; i < MIN(json_array_size(includes), MATRIX_MAX_ENTRIES); i++) {
        json_t *extra = json_array_get(includes, i);
        bool merged = false;
        for (size_t j = 0; j < originals; j++)
            if (agrees(json_array_get(entries, j), extra, axes))
                merged = json_object_update(json_array_get(entries, j), extra) == 0;
        if (!merged && json_is_object(extra))
            json_array_append_new(entries, json_copy(extra));
    }
}

json_t *matrix_entries(json_t *matrix)
{
    enum { MAX_AXES = 12 };
    json_auto_t *axes = json_object();
    json_t *entries = json_pack("[{}]");
    const char *key;
    json_t *values;
    json_object_foreach (matrix, key, values) {
        if (MATCHES(key, "^(in|ex)clude$") || json_object_size(axes) >= MAX_AXES)
            continue;
        json_auto_t *list = json_is_array(values) ? json_incref(values) : json_pack("[O]", values);
        json_auto_t *before = entries;
        entries = multiply(before, key, list);
        json_object_set(axes, key, json_true());
    }
    const json_t *excludes = DIG(matrix, "exclude");
    for (size_t i = 0; i < MIN(json_array_size(excludes), MATRIX_MAX_ENTRIES); i++)
        for (size_t j = json_array_size(entries); j-- > 0;)
            if (json_is_object(json_array_get(excludes, i)) &&
                agrees(json_array_get(entries, j), json_array_get(excludes, i), NULL))
                json_array_remove(entries, j);
    if (json_object_size(axes) == 0)
        json_array_clear(entries);
    apply_includes(entries, DIG(matrix, "include"), axes);
    if (json_array_size(entries) == 0)
        json_array_append_new(entries, matrix ? json_pack("{s:b}", "*", true) : json_object());
    return entries;
}

char *matrix_part(json_t *entry)
{
    GString *part = g_string_new(NULL);
    const char *key;
    json_t *value;
    json_object_foreach (entry, key, value) {
        const char *text = scalar_text(value) ?: json_get_text(value, "name", NULL);
        if (text &&
            MENTIONS(key,
                     "^((test|work(ing)?).?)?(dir|directory|folder|path|package|pkg|project|workspace|service|module|"
                     "app|component|crate|shard(.?index)?|task|script|command|cmd|suite|check|group)s?$"))
            g_string_append_printf(part, "%s%s", part->len ? ", " : "", text);
    }
    return g_string_free(part, FALSE);
}

int matrix_oddness(json_t *entry)
{
    int oddness = 0;
    const char *key;
    json_t *value;
    json_object_foreach (entry, key, value) {
        g_autofree char *whole = json_dumps(value, JSON_ENCODE_ANY);
        g_autofree char *text = text_clip(whole ?: "", 300);
        if (json_is_true(value))
            oddness += MENTIONS(key, "experiment|fail|unstable|nightly|canary|min|lowest|cross") ? 8 : 0;
        oddness += MENTIONS(text, "windows|macos|darwin") ? 64 : 0;
        oddness +=
            MENTIONS(text, "nightly|beta|alpha|canary|\\b(head|dev|main|master|next|tip|rc|min|pre)\\b|pypy|jruby|"
                           "truffle|graal|\\dt\"|lowest|minim|oldest|msrv|\\barm|aarch|musl|i.86|wasm|\"x86\"|386|"
                           "powerpc|s390|riscv|android|[amt]san|sanitiz|valgrind|oracle|mssql|gis")
                ? 8
                : 0;
        oddness += MENTIONS(text, "clang|mysql|maria|g(cc|\\+\\+)-\\d") ? 2 : 0;
    }
    return oddness;
}
