#include "base/mask.h"

#include <string.h>

#include "base/json.h"
#include "base/token.h"

enum { MIN_LINE_LENGTH = 16 };

typedef struct {
    char *value;
    size_t length;
    char *marker;
} Hidden;

struct Mask {
    GArray *hidden; /* longest first, so that a value that begins another does not leave the rest showing */
    bool begins_value[256];
    GString *held;
    GString *unscanned; /* for tokens, with the values already masked; `scan` has got as far as its `at` */
    TokenScan scan;
};

static void hidden_clear(void *data)
{
    Hidden *hidden = data;
    g_free(hidden->value);
    g_free(hidden->marker);
}

static int longest_first(const void *left, const void *right)
{
    return (int)((const Hidden *)right)->length - (int)((const Hidden *)left)->length;
}

char *mask_marker(const char *name)
{
    return g_strdup_printf("[masked:%s]", name);
}

static void hide(Mask *mask, const char *name, const char *value)
{
    Hidden hidden = {g_strdup(value), strlen(value), mask_marker(name)};
    g_array_append_val(mask->hidden, hidden);
    mask->begins_value[(unsigned char)value[0]] = true;
}

Mask *mask_new(const json_t *env)
{
    Mask *mask = g_new0(Mask, 1);
    mask->held = g_string_new(NULL);
    mask->unscanned = g_string_new(NULL);
    mask->hidden = g_array_new(FALSE, FALSE, sizeof(Hidden));
    g_array_set_clear_func(mask->hidden, hidden_clear);
    g_auto(GStrv) names = g_strsplit(json_get_text(env, MASK_VARIABLE, ""), " ", -1);
    for (char **name = names; *name; name++) {
        const char *value = json_get_text(env, *name, "");
        if (strlen(value) >= MASK_MIN_LENGTH)
            hide(mask, *name, value);
        /* grep and loggers put a prefix on each line of a key. */
        g_auto(GStrv) lines = g_strsplit(strchr(value, '\n') ? value : "", "\n", -1);
        for (char **line = lines; *line; line++)
            if (strlen(g_strstrip(*line)) >= MIN_LINE_LENGTH)
                hide(mask, *name, *line);
    }
    g_array_sort(mask->hidden, longest_first);
    return mask;
}

void mask_free(Mask *mask)
{
    if (!mask)
        return;
    g_array_unref(mask->hidden);
    g_string_free(mask->held, TRUE);
    g_string_free(mask->unscanned, TRUE);
    g_free(mask);
}

/* The value that the text begins with or, unless it is the last, may turn out to. */
static const Hidden *value_at(const Mask *mask, const char *text, size_t size, bool last)
{
    if (!mask->begins_value[(unsigned char)*text])
        return NULL;
    for (size_t i = 0; i < mask->hidden->len; i++) {
        const Hidden *hidden = &g_array_index(mask->hidden, Hidden, i);
        if ((hidden->length <= size || !last) && memcmp(text, hidden->value, MIN(hidden->length, size)) == 0)
            return hidden;
    }
    return NULL;
}

static void mask_values(Mask *mask, const char *piece, size_t size, bool last, GString *out)
{
    if (mask->hidden->len == 0) {
        g_string_append_len(out, piece, (gssize)size);
        return;
    }
    GString *text = g_string_append_len(mask->held, piece, (gssize)size);
    size_t at = 0;
    while (at < text->len) {
        const Hidden *hidden = value_at(mask, text->str + at, text->len - at, last);
        if (hidden && hidden->length > text->len - at)
            break;
        if (hidden)
            g_string_append(out, hidden->marker);
        else
            g_string_append_c(out, text->str[at]);
        at += hidden ? hidden->length : 1;
    }
    g_string_erase(text, 0, (gssize)at);
}

void mask_feed(Mask *mask, const char *piece, size_t size, bool last, GString *out)
{
    mask_values(mask, piece, size, last, mask->unscanned);
    TokenScan *scan = &mask->scan;
    scan->data = mask->unscanned->str;
    scan->size = mask->unscanned->len;
    scan->more = !last;
    token_mask_scan(scan, out);
    size_t passed = scan->at - MIN(scan->at, TOKEN_LOOK_BEHIND);
    g_string_erase(mask->unscanned, 0, (gssize)passed);
    scan->at -= passed;
}

char *mask_text(const json_t *env, const char *text)
{
    g_autoptr(Mask) mask = mask_new(env);
    GString *out = g_string_new(NULL);
    mask_feed(mask, text, strlen(text), true, out);
    return g_string_free(out, FALSE);
}

json_t *mask_environment(const json_t *variables)
{
    json_t *env = json_deep_copy(variables) ?: json_object();
    g_autoptr(GString) names = g_string_new(NULL);
    for (void *member = json_object_iter(env); member; member = json_object_iter_next(env, member))
        g_string_append_printf(names, "%s ", json_object_iter_key(member));
    json_object_set_new(env, MASK_VARIABLE, json_text(names->str));
    return env;
}

char *mask_variables(const json_t *variables, const char *text)
{
    json_auto_t *env = mask_environment(variables);
    return mask_text(env, text);
}
