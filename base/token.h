/* The scanner for credentials in a known form, which the gate refuses and everything else masks.
 *
 * A token's marker is "[secret:1a2b3c4d]", with the start of its digest, so that an edited text can be given its tokens
 * back. Each line of a private key's body is a token of its own, so masking never changes a text's lines. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *kind;    /* "a GitHub token" */
    size_t start, end;   /* offsets in the text */
    size_t announced_at; /* a private key's header; otherwise the same as `start` */
} Token;

/* How many bytes before `at` the scanner looks at. */
enum { TOKEN_LOOK_BEHIND = 3 };

/* Set the first three members, and zero the rest. */
typedef struct {
    const char *data;
    size_t size;
    bool more; /* the text goes on after `size` */

    size_t at;
    enum { KEY_OUTSIDE, KEY_AFTER_HEADER, KEY_IN_BODY } key;
    size_t key_at;
} TokenScan;

/* Finds the next token. If there is none, `at` is the end or, with `more`, where one may yet turn out to begin. */
bool token_next(TokenScan *scan, Token *token);

/* Appends the text from `at` with its tokens masked, as far as token_next gets. */
void token_mask_scan(TokenScan *scan, GString *out);

char *token_mask(const char *text);

/* For lines that were picked out of files, among which a key's header may be missing: also masks the end of each line
 * that could be from a key's body. */
char *token_mask_excerpts(const char *text);

/* For a whole text whose tokens are masked: masks the last lines of a key that has lost its header, as with `tail`. */
char *token_mask_key_ends(const char *text);

/* The first marker in the text, or NULL. */
enum { TOKEN_MARKER_LENGTH = sizeof "[secret:1a2b3c4d]" - 1 };
const char *token_find_marker(const char *text);

/* `text` with each marker replaced by the token of `source` that it stands for. A marker that `source` itself spells
 * out stays. Any other is ERROR_INVALID. */
char *token_restore(const char *text, const char *source, size_t size, GError **error);
