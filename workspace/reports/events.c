#include "base/error.h"
#include "base/json.h"
#include "base/json_escapes.h"
#include "workspace/reports/formats.h"

bool events_read(const char *text, TestReport *report, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (next_line(&text, line)) {
        json_auto_t *event = json_parse_foreign(line->str, line->len, error);
        if (!event)
            return false;
        if (json_get_bool(event, "end", false))
            return true;
        const char *name = json_get_text(event, "name", NULL);
        TestStatus status;
        if (!name || !test_status_parse(json_get_text(event, "status", NULL), &status))
            return fail(error, ERROR_INVALID, "a line has no test's name and status");
        test_report_add(report, name, status);
    }
    return fail(error, ERROR_INVALID, "the runner ended before its tests did");
}
