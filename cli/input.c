#include "cli/input.h"

#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/environment.h"
#include "cli/output.h"

enum { MAX_TEXT = 65536 };

static GBytes *read_all(const char *prompt, GError **error)
{
    if (isatty(STDIN_FILENO))
        output_line(stderr, "%s", prompt);
    return fd_read_all(STDIN_FILENO, MAX_TEXT, error);
}

bool input_read_secret(json_t *args, const char *key, const char *noun, GError **error)
{
    g_autofree char *option = g_strconcat(key, "_stdin", NULL);
    if (!json_get_bool(args, option, false))
        return true;
    g_autofree char *prompt = g_strdup_printf("Type the %s, then Ctrl-D.", noun);
    g_autoptr(GBytes) input = read_all(prompt, error);
    g_autofree char *text = input ? text_from_saved_file(input, error) : NULL;
    if (!text)
        return fail_prefix(error, "standard input");
    const char *secret = g_strstrip(text);
    json_object_set_new(args, key, json_text(secret));
    return *secret || fail(error, ERROR_INVALID, "standard input holds no %s", noun);
}

bool input_read_token(json_t *args, GError **error)
{
    return input_read_secret(args, "token", "token", error);
}

json_t *input_read_variables(const char *prompt, GError **error)
{
    g_autoptr(GBytes) input = read_all(prompt, error);
    return (input ? environment_parse(input, error) : NULL) ?: or_null(fail_prefix(error, "standard input"));
}
