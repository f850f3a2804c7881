#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/dialect.h"
#include "base/error_field.h"
#include "base/json.h"
#include "base/text.h"

enum { MAX_FOREIGN_TEXT = 8192 };

static const struct {
    const char *name, *next_step;
} codes[] = {
#define ERROR_CODE(id, name, next_step, meaning) {name, next_step},
#include "base/error_codes.def"
#undef ERROR_CODE
};

typedef struct {
    char *next_step, *field;
} ThimbleErrorPrivate;

static void thimble_error_private_init(ThimbleErrorPrivate *extra)
{
    *extra = (ThimbleErrorPrivate){0};
}

static void thimble_error_private_copy(const ThimbleErrorPrivate *from, ThimbleErrorPrivate *to)
{
    to->next_step = g_strdup(from->next_step);
    to->field = g_strdup(from->field);
}

static void thimble_error_private_clear(ThimbleErrorPrivate *extra)
{
    g_free(extra->next_step);
    g_free(extra->field);
}

G_DEFINE_EXTENDED_ERROR(ThimbleError, thimble_error)

bool fail(GError **error, ErrorCode code, const char *format, ...)
{
    const char *worded = dialect_text(format);
    va_list args;
    va_start(args, format);
    g_autofree char *whole = g_strdup_vprintf(worded, args);
    va_end(args);
    if (!strstr(format, NEXT_STEP)) {
        g_set_error_literal(error, THIMBLE_ERROR, (int)code, whole);
        return false;
    }
    /* The format is split, not the result, so that no argument can supply a next step. */
    g_autofree char *reason_format = g_strndup(worded, strcspn(worded, NEXT_STEP));
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(reason_format, args);
    va_end(args);
    g_set_error_literal(error, THIMBLE_ERROR, (int)code, reason);
    return fail_next_step(error, "%s", whole + strlen(reason) + strlen(NEXT_STEP));
}

static ErrorCode code_for_errno(int errnum)
{
    switch (errnum) {
    case ENOENT:
        return ERROR_NOT_FOUND;
    case ENOSPC:
    case EDQUOT:
        return ERROR_DISK_FULL;
    default:
        return ERROR_FAILED;
    }
}

bool fail_errno(GError **error, int errnum, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *doing = g_strdup_vprintf(format, args);
    va_end(args);
    return fail(error, code_for_errno(errnum), "%s: %s", doing, g_strerror(errnum));
}

bool fail_prefix(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *doing = g_strdup_vprintf(dialect_text(format), args);
    va_end(args);
    g_prefix_error(error, "%s: ", doing);
    return false;
}

bool fail_next_step(GError **error, const char *format, ...)
{
    if (!error || !*error)
        return false;
    if ((*error)->domain != THIMBLE_ERROR) {
        g_autoptr(GError) foreign = g_steal_pointer(error);
        fail(error, ERROR_FAILED, "%s", foreign->message);
    }
    ThimbleErrorPrivate *extra = thimble_error_get_private(*error);
    va_list args;
    va_start(args, format);
    char *next_step = g_strdup_vprintf(dialect_text(format), args);
    va_end(args);
    g_free(extra->next_step);
    extra->next_step = next_step;
    return false;
}

bool fail_field(GError **error, const char *field)
{
    if (error && *error && (*error)->domain == THIMBLE_ERROR && !thimble_error_get_private(*error)->field)
        thimble_error_get_private(*error)->field = g_utf8_make_valid(field, -1);
    return false;
}

bool fail_take(GError **error, GError **cause)
{
    g_propagate_error(error, g_steal_pointer(cause));
    return false;
}

ErrorCode error_code(const GError *error)
{
    return error->domain == THIMBLE_ERROR ? (ErrorCode)error->code : ERROR_FAILED;
}

bool error_is(const GError *error, ErrorCode code)
{
    return error && error_code(error) == code;
}

bool error_may_pass(const GError *error)
{
    return error_is(error, ERROR_UNAVAILABLE) || error_is(error, ERROR_RATE_LIMITED) ||
           error_is(error, ERROR_TIMED_OUT) || error_is(error, ERROR_STOPPED) || error_is(error, ERROR_INTERRUPTED);
}

const char *error_code_name(ErrorCode code)
{
    return codes[code].name;
}

const char *error_next_step(const GError *error)
{
    const char *own = error->domain == THIMBLE_ERROR ? thimble_error_get_private(error)->next_step : NULL;
    return own ? own : dialect_text(codes[error_code(error)].next_step);
}

char *error_describe(const GError *error)
{
    return g_strdup_printf("%s: %s\nNext: %s", error_code_name(error_code(error)), error->message,
                           error_next_step(error));
}

json_t *error_to_json(const GError *error)
{
    const char *field = error->domain == THIMBLE_ERROR ? thimble_error_get_private(error)->field : NULL;
    return json_pack("{s:s, s:o, s:o, s:s*}", "code", error_code_name(error_code(error)), "reason",
                     json_text(error->message), "next", json_text(error_next_step(error)), "field", field);
}

bool fail_from_json(GError **error, const json_t *json)
{
    ErrorCode code = ERROR_FAILED;
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (g_str_equal(codes[i].name, json_get_text(json, "code", "")))
            code = (ErrorCode)i;
    g_autofree char *reason = text_clip(json_get_text(json, "reason", "no reason was given"), MAX_FOREIGN_TEXT);
    g_autofree char *next_step =
        text_clip(json_get_text(json, "next", dialect_text(codes[code].next_step)), MAX_FOREIGN_TEXT);
    return fail(error, code, "%s" NEXT_STEP "%s", reason, next_step);
}
