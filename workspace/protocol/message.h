/* Messages between Thimble's own processes, as structs. One table of fields serves both to parse and to format. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Written as "none". It is not 0, so a limit that a sender forgot to set is refused. */
#define LIMIT_NONE ((int64_t)-1)

typedef enum {
    FIELD_BOOL,     /* bool */
    FIELD_NUMBER,   /* int64_t, not negative */
    FIELD_AMOUNT,   /* int64_t from 0 to 2^30, so that it can be scaled from MiB to bytes */
    FIELD_LIMIT,    /* an amount above 0, or LIMIT_NONE */
    FIELD_TEXT,     /* const char * */
    FIELD_NAME,     /* text that can be a folder's name: 1 to 200 lower-case letters, digits and hyphens */
    FIELD_ARRAY,    /* json_t * */
    FIELD_OBJECT,   /* json_t * */
    FIELD_TEXTS,    /* json_t *: an array of text */
    FIELD_TEXT_MAP, /* json_t *: an object of text */
    FIELD_STRUCT,   /* a struct with `fields` of its own */
} FieldType;

typedef enum {
    REQUIRED,
    NULLABLE, /* must be there, and may be null */
    OPTIONAL, /* if it is absent or null, the struct keeps the value that it had */
} FieldPresence;

/* A table ends with {0}. */
typedef struct Field {
    const char *name;
    size_t offset;
    FieldType type;
    FieldPresence presence;
    const struct Field *fields;
} Field;

#define FIELD(Struct, member, kind, need) \
    { \
#member, offsetof(Struct, member), FIELD_##kind, need, NULL \
    }
#define STRUCT_FIELD(Struct, member, fields) \
    { \
#member, offsetof(Struct, member), FIELD_STRUCT, REQUIRED, fields \
    }

/* Fails with ERROR_INVALID, naming the member. `out` borrows its text and JSON from `json`. Members that the table
 * does not name are ignored. */
G_GNUC_WARN_UNUSED_RESULT
bool message_parse(const json_t *json, const Field *fields, void *out, GError **error);

json_t *message_format(const Field *fields, const void *message);

bool message_is_name(const char *text);
