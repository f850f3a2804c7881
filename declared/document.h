/* A YAML or JSON file as JSON values that know their lines. YAML's numbers stay text, so that 3.10 is not 3.1. */
#pragma once
#include "declared/reader.h"

enum { DOCUMENT_MAX_DEPTH = 40, DOCUMENT_MAX_VALUES = 50000 };

/* GitLab's `!reference [a, b]` is read as a mapping with this one key. */
#define DOCUMENT_REFERENCE "!reference"

typedef struct {
    char *file;
    json_t *root;
    GHashTable *lines;
} Document;

/* The first document of the text. Aliases and `<<` are resolved, and count towards the bounds at their full size. On
 * failure `*line` says where. */
Document *document_parse_yaml(const char *file, const char *text, int *line, GError **error);
/* Comments and trailing commas are allowed. */
Document *document_parse_json(const char *file, const char *text, int *line, GError **error);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* A file that holds a mapping, which the reader owns. A name that ends in .json is JSON.
 * NULL if it is missing, or malformed and now noted. */
const Document *document_read(Reader *reader, const char *path);

/* The same for a text that was made from that file. */
const Document *document_read_text(Reader *reader, const char *path, const char *text);

/* Where a value stands: a member's place is its key's. */
Place document_place(const Document *document, const json_t *value);

/* The member at the end of a path of keys, or NULL. */
#define DIG(value, ...) document_dig(value, (const char *const[]){__VA_ARGS__, NULL})
json_t *document_dig(const json_t *value, const char *const *keys);

/* A string, or "true" or "false"; NULL for anything else. */
const char *scalar_text(const json_t *value);

/* The entries of a list, with those of the lists within it; or the one value. */
json_t *document_list(json_t *value);
