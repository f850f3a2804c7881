#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "workspace/reports/formats.h"

typedef struct {
    json_t *json;
    const char *action, *package, *output;
    char *test; /* "PACKAGE.TEST", or NULL in a package's own event */
} Event;

static void event_clear(Event *event)
{
    json_decref(event->json);
    g_free(event->test);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Event, event_clear)

/* Older versions of Go print a failed build as plain text between the events. */
static bool event_parse(const char *line, Event *event)
{
    event->json = *line == '{' ? json_loads(line, JSON_ALLOW_NUL, NULL) : NULL;
    event->action = json_get_text(event->json, "Action", NULL);
    event->package = json_get_text(event->json, "Package", "");
    event->output = json_get_text(event->json, "Output", "");
    const char *test = json_get_text(event->json, "Test", NULL);
    event->test = test ? g_strconcat(event->package, ".", test, NULL) : NULL;
    return event->action != NULL;
}

static bool event_status(const Event *event, TestStatus *status)
{
    bool failed = g_str_equal(event->action, "fail"), skipped = g_str_equal(event->action, "skip");
    *status = failed ? TEST_FAILED : skipped ? TEST_SKIPPED : TEST_PASSED;
    return failed || skipped || g_str_equal(event->action, "pass");
}

/* `packages` says of each one that has not ended whether a test of it has failed. */
static void take_event(const Event *event, json_t *packages, TestReport *report)
{
    TestStatus status;
    bool ends = event_status(event, &status);
    if (!*event->package)
        return;
    bool failed = json_is_true(json_object_get(packages, event->package));
    if (ends && !event->test) {
        if (status == TEST_FAILED && !failed)
            test_report_add(report, event->package, TEST_BROKEN);
        json_object_del(packages, event->package);
        return;
    }
    if (ends)
        test_report_add(report, event->test, status);
    json_object_set_new(packages, event->package, json_boolean(failed || (ends && status == TEST_FAILED)));
}

bool go_read(const char *text, TestReport *report, GError **error)
{
    json_auto_t *packages = json_object();
    g_autoptr(GString) line = g_string_new(NULL);
    bool any = false;
    while (next_line(&text, line)) {
        g_auto(Event) event = {0};
        if (event_parse(line->str, &event)) {
            take_event(&event, packages, report);
            any = true;
        } else if (g_str_has_prefix(line->str, "FAIL\t")) {
            line->str[5 + strcspn(line->str + 5, " \t")] = '\0';
            test_report_add(report, line->str + 5, TEST_BROKEN);
        }
    }
    return (any && json_object_size(packages) == 0) ||
           fail(error, ERROR_INVALID, "the runner ended before its tests did");
}

struct GoPrinter {
    bool verbose;
    GHashTable *held; /* each running test's output, which is printed only if it does not pass */
};

static void text_free(void *text)
{
    g_string_free(text, TRUE);
}

GoPrinter *go_printer_new(bool verbose)
{
    GoPrinter printer = {verbose, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, text_free)};
    return g_memdup2(&printer, sizeof printer);
}

void go_printer_free(GoPrinter *printer)
{
    g_hash_table_unref(printer->held);
    g_free(printer);
}

/* A test that timed out, or whose process died, has no event for its end. */
static void print_unfinished(GoPrinter *printer, const char *package, GString *out)
{
    g_autofree char *prefix = g_strconcat(package, ".", NULL);
    GHashTableIter tests;
    g_hash_table_iter_init(&tests, printer->held);
    for (void *name, *text; g_hash_table_iter_next(&tests, &name, &text);) {
        if (!g_str_has_prefix(name, prefix))
            continue;
        g_string_append(out, ((GString *)text)->str);
        g_hash_table_iter_remove(&tests);
    }
}

void go_printer_add(GoPrinter *printer, const char *line, GString *out)
{
    g_auto(Event) event = {0};
    TestStatus status;
    if (!event_parse(line, &event)) {
        g_string_append(out, line);
        return;
    }
    GString *held = event.test ? g_hash_table_lookup(printer->held, event.test) : NULL;
    if (printer->verbose || !event.test) {
        if (g_str_has_prefix(event.output, "FAIL\t"))
            print_unfinished(printer, event.package, out);
        if (printer->verbose || !g_str_equal(event.output, "PASS\n"))
            g_string_append(out, event.output);
    } else if (event_status(&event, &status)) {
        if (held && status == TEST_FAILED)
            g_string_append(out, held->str);
        g_hash_table_remove(printer->held, event.test);
    } else if (!g_str_has_prefix(event.output, "=== ")) {
        if (!held)
            g_hash_table_insert(printer->held, g_strdup(event.test), held = g_string_new(NULL));
        g_string_append(held, event.output);
    }
}
