/* A key with its modifiers, as people write it: "Enter", "k", "Control+Shift+K". */
#pragma once
#include <glib.h>
#include <stdbool.h>

enum { KEY_ALT = 1, KEY_CONTROL = 2, KEY_META = 4, KEY_SHIFT = 8 }; /* as DevTools has them */

typedef struct {
    char key[16], code[16]; /* as in a KeyboardEvent */
    int number;             /* its keyCode */
    char text[8];           /* what it types */
    int modifier;           /* its own bit, if it is one */
} Key;

enum { MAX_CHORD_KEYS = 5 };

/* The modifiers, in the order written, and then the key. */
typedef struct {
    Key keys[MAX_CHORD_KEYS];
    int count;
} Chord;

bool chord_parse(const char *text, Chord *chord, GError **error);
