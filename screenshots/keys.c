#include "screenshots/keys.h"

#include <string.h>

#include "base/error.h"

static const struct {
    const char *name; /* as written, if that is not its key */
    Key key;
} named_keys[] = {
    {NULL, {"Enter", "Enter", 13, "\r", 0}},
    {NULL, {"Tab", "Tab", 9, "", 0}},
    {"Esc", {"Escape", "Escape", 27, "", 0}},
    {NULL, {"Backspace", "Backspace", 8, "", 0}},
    {NULL, {"Delete", "Delete", 46, "", 0}},
    {NULL, {"Insert", "Insert", 45, "", 0}},
    {"Space", {" ", "Space", 32, " ", 0}},
    {NULL, {"PageUp", "PageUp", 33, "", 0}},
    {NULL, {"PageDown", "PageDown", 34, "", 0}},
    {NULL, {"End", "End", 35, "", 0}},
    {NULL, {"Home", "Home", 36, "", 0}},
    {NULL, {"ArrowLeft", "ArrowLeft", 37, "", 0}},
    {NULL, {"ArrowUp", "ArrowUp", 38, "", 0}},
    {NULL, {"ArrowRight", "ArrowRight", 39, "", 0}},
    {NULL, {"ArrowDown", "ArrowDown", 40, "", 0}},
    {NULL, {"/", "Slash", 191, "/", 0}},
    {NULL, {",", "Comma", 188, ",", 0}},
    {NULL, {".", "Period", 190, ".", 0}},
    {NULL, {"-", "Minus", 189, "-", 0}},
    {NULL, {"=", "Equal", 187, "=", 0}},
    {NULL, {"Shift", "ShiftLeft", 16, "", KEY_SHIFT}},
    {"Ctrl", {"Control", "ControlLeft", 17, "", KEY_CONTROL}},
    {NULL, {"Alt", "AltLeft", 18, "", KEY_ALT}},
    {"Cmd", {"Meta", "MetaLeft", 91, "", KEY_META}},
};

static bool find_named_key(const char *name, Key *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named_keys); i++)
        if (g_ascii_strcasecmp(name, named_keys[i].key.key) == 0 ||
            (named_keys[i].name && g_ascii_strcasecmp(name, named_keys[i].name) == 0)) {
            *key = named_keys[i].key;
            return true;
        }
    guint64 function = 0;
    if (g_ascii_toupper(*name) != 'F' || !g_ascii_string_to_unsigned(name + 1, 10, 1, 12, &function, NULL))
        return false;
    *key = (Key){.number = 111 + (int)function};
    g_snprintf(key->key, sizeof key->key, "F%d", (int)function);
    g_strlcpy(key->code, key->key, sizeof key->code);
    return true;
}

static bool find_character(const char *name, int held, Key *key)
{
    if (!g_utf8_validate(name, -1, NULL) || g_utf8_strlen(name, -1) != 1 || g_ascii_iscntrl(*name))
        return false;
    *key = (Key){0};
    g_strlcpy(key->key, name, sizeof key->key);
    /* "Control+K" means the key that is labelled K, and no capital. */
    if (held)
        key->key[0] = held & KEY_SHIFT ? g_ascii_toupper(*name) : g_ascii_tolower(*name);
    g_strlcpy(key->text, key->key, sizeof key->text);
    if (g_ascii_isalnum(*name)) {
        key->number = (unsigned char)g_ascii_toupper(*name);
        g_snprintf(key->code, sizeof key->code, "%s%c", g_ascii_isdigit(*name) ? "Digit" : "Key", key->number);
    }
    return true;
}

bool chord_parse(const char *text, Chord *chord, GError **error)
{
    *chord = (Chord){0};
    int held = 0;
    for (const char *rest = text; *rest && chord->count < MAX_CHORD_KEYS;) {
        /* A plus sign at the start of a name is the name. */
        size_t length = 1 + strcspn(rest + 1, "+");
        g_autofree char *name = g_strndup(rest, length);
        Key *key = &chord->keys[chord->count++];
        if (!find_named_key(name, key) && !find_character(name, held, key))
            break;
        if (held & ~KEY_SHIFT)
            key->text[0] = '\0';
        if (!rest[length])
            return true;
        if (!key->modifier)
            break;
        held |= key->modifier;
        rest += length + 1;
    }
    return fail(error, ERROR_INVALID,
                "the key must be a character or a name such as Enter, Escape, ArrowUp or F2, after any of Control+, "
                "Shift+, Alt+ and Meta+");
}
