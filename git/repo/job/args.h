/* Reads a job's arguments into a struct. Members that no Arg names are ignored. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* One argument. Exactly one of the pointers is set: it gives the type, and where the value goes. */
typedef struct {
    const char *name;
    bool optional; /* if it is absent or null, the destination keeps its value */
    const char **text;
    const char **id; /* a whole object id */
    int64_t *number;
    int64_t *size; /* a number that is not negative */
    bool *flag;
    GArray **ids;         /* of git_oid, sorted, each once; the caller frees it, also after a failure */
    const json_t **texts; /* an array of strings */
    json_t **array, **object;
} Arg;

/* Fails with ERROR_INVALID, naming the argument that is missing or mistyped. `args` ends with a NULL name. Texts and
 * JSON values are borrowed from `json`. */
G_GNUC_WARN_UNUSED_RESULT
bool args_parse(const json_t *json, const Arg *args, GError **error);

#define ARGS(...) ((const Arg[]){__VA_ARGS__, {0}})
