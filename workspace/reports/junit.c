#include "base/error.h"
#include "base/text.h"
#include "workspace/reports/formats.h"

enum { MAX_DEPTH = 64 };

typedef struct {
    TestReport *report;
    unsigned depth;
    bool has_root;
    GPtrArray *suites; /* the names of the open ones */
    char *name;        /* of the open test */
    TestStatus status;
} Reader;

static const char *attribute(const char **names, const char **values, const char *name)
{
    for (; *names; names++, values++)
        if (g_str_equal(*names, name))
            return *values;
    return "";
}

static void begin_test(Reader *reader, const char **names, const char **values)
{
    const char *name = attribute(names, values, "name"), *group = attribute(names, values, "classname");
    if (!*group && reader->suites->len > 0)
        group = reader->suites->pdata[reader->suites->len - 1];
    g_free(reader->name);
    reader->name = !*group || g_str_has_prefix(name, group) ? g_strdup(name) : g_strconcat(group, " > ", name, NULL);
    /* CTest and GoogleTest mark a disabled test by this alone. */
    const char *status = attribute(names, values, "status");
    reader->status = g_str_equal(status, "disabled") || g_str_equal(status, "notrun") ? TEST_SKIPPED : TEST_PASSED;
}

static void on_start(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, const char **names,
                     const char **values, void *data, GError **error)
{
    Reader *reader = data;
    reader->has_root = true;
    if (++reader->depth > MAX_DEPTH)
        fail(error, ERROR_INVALID, "it is nested more than %d deep", MAX_DEPTH);
    else if (reader->depth == 1 && !g_str_has_prefix(element, "testsuite"))
        fail(error, ERROR_INVALID, "it is not JUnit XML");
    else if (g_str_equal(element, "testsuite"))
        g_ptr_array_add(reader->suites, text_clip(attribute(names, values, "name"), REPORT_MAX_NAME));
    else if (g_str_equal(element, "testcase"))
        begin_test(reader, names, values);
    else if (g_str_equal(element, "failure") || g_str_equal(element, "error"))
        reader->status = TEST_FAILED;
    else if (g_str_equal(element, "skipped") && reader->status == TEST_PASSED)
        reader->status = TEST_SKIPPED;
}

static void on_end(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, void *data,
                   GError **error G_GNUC_UNUSED)
{
    Reader *reader = data;
    reader->depth--;
    if (g_str_equal(element, "testsuite") && reader->suites->len > 0) {
        g_ptr_array_remove_index(reader->suites, reader->suites->len - 1);
    } else if (g_str_equal(element, "testcase") && reader->name) {
        test_report_add(reader->report, reader->name, reader->status);
        g_clear_pointer(&reader->name, g_free);
    }
}

/* GLib's parser expands no entities, and takes the control characters that runners leave in their messages. */
bool junit_read(const char *text, TestReport *report, GError **error)
{
    static const GMarkupParser parser = {.start_element = on_start, .end_element = on_end};
    g_autoptr(GPtrArray) suites = g_ptr_array_new_with_free_func(g_free);
    Reader reader = {.report = report, .suites = suites};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &reader, NULL);
    if (g_str_has_prefix(text, "\xef\xbb\xbf"))
        text += 3;
    bool read =
        g_markup_parse_context_parse(context, text, -1, error) && g_markup_parse_context_end_parse(context, error);
    g_free(reader.name);
    return read && (reader.has_root || fail(error, ERROR_INVALID, "it ends before its first element"));
}
