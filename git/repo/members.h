/* Reads a message to or from a git job, or from git's remote helper, into a struct. Other members are ignored. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Exactly one of the pointers is set: it gives the type, and where the value goes. */
typedef struct {
    const char *name;
    bool optional; /* if it is absent or null, the destination keeps its value */
    bool nullable; /* the same for null alone */
    const char **text;
    const char **id; /* a whole object id */
    int64_t *number;
    int64_t *size; /* a number that is not negative */
    bool *flag;
    const json_t **ids;   /* an array of whole object ids */
    const json_t **texts; /* an array of strings */
    json_t **array, **object;
} Member;

/* Fails with ERROR_INVALID, naming the member that is missing or mistyped. `members` ends with a NULL name. Texts and
 * JSON values are borrowed from `json`. */
G_GNUC_WARN_UNUSED_RESULT
bool members_parse(const json_t *json, const Member *members, GError **error);

#define MEMBERS(...) ((const Member[]){__VA_ARGS__, {0}})
