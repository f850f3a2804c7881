/* An env file, in any encoding that an editor saves. */
#include "cli/environment.h"
#include "tests/fuzz/fuzz.h"

static json_t *parse(const void *data, size_t size, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(data, size);
    return environment_parse(content, error);
}

static void assert_reads_back(const char *name, const char *value)
{
    g_assert_true(*name && !g_ascii_isdigit(*name) && !strpbrk(name, "= \t#"));
    if (strchr(value, '\r'))
        return;
    g_autofree char *quoted = g_shell_quote(value);
    g_autofree char *line = g_strdup_printf("export %s=%s # a note\r\n", name, quoted);
    json_auto_t *again = parse(line, strlen(line), NULL);
    g_assert_cmpstr(json_get_text(again, name, NULL), ==, value);
}

/* The same text as Windows saves it means the same. */
static void assert_utf16_agrees(const uint8_t *data, size_t size, const json_t *variables)
{
    if (!g_utf8_validate_len((const char *)data, size, NULL))
        return;
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autofree char *marked = g_strconcat("\uFEFF", text, NULL);
    glong count = 0;
    g_autofree gunichar2 *units = g_utf8_to_utf16(marked, -1, NULL, &count, NULL);
    json_auto_t *again = parse(units, (size_t)count * sizeof *units, NULL);
    g_assert_true(variables ? json_equal(again, variables) : !again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *variables = parse(data, size, &error);
    assert_explained(variables, error);
    g_assert_true(!error || strstr(error->message, "line") || strstr(error->message, "UTF-16"));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (variables, name, value)
        assert_reads_back(name, json_string_value(value));
    assert_utf16_agrees(data, size, variables);
    return 0;
}
