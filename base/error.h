/* Errors and refusals. Each one has a code, a reason and a next step, and keeps them across processes. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef enum {
#define ERROR_CODE(id, name, next_step, meaning) ERROR_##id,
#include "base/error_codes.def"
#undef ERROR_CODE
} ErrorCode;

#define THIMBLE_ERROR (thimble_error_quark())
GQuark thimble_error_quark(void);

/* In the format of `fail`, ends the reason and begins the next step, which otherwise comes from the code's row:
 *
 *     return fail(error, ERROR_NOT_FOUND, "%s has no such branch" NEXT_STEP "Start from %s.", repo, base); */
#define NEXT_STEP "\036"

/* These set or extend the error and return false. */
bool fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool fail_errno(GError **error, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool fail_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Replaces the next step of an error that is already set. */
bool fail_next_step(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Moves `*cause` into `error`. */
bool fail_take(GError **error, GError **cause);

/* The same for functions that return a pointer: `return or_null(fail(error, ...));` */
static inline void *or_null(bool failed G_GNUC_UNUSED)
{
    return NULL;
}

/* An error from another domain, such as GLib's, counts as ERROR_FAILED. */
ErrorCode error_code(const GError *error);
bool error_is(const GError *error, ErrorCode code);
/* Whether trying again later could help. */
bool error_may_pass(const GError *error);
const char *error_code_name(ErrorCode code);
const char *error_next_step(const GError *error);

/* "code: reason\nNext: step", as people and the model see it. */
char *error_describe(const GError *error);

/* {"code", "reason", "next"}. The reader bounds the text, since a workspace may have written it. */
json_t *error_to_json(const GError *error);
bool fail_from_json(GError **error, const json_t *json);
