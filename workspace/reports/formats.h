/* Readers of what test runners write. Each takes UTF-8 text and adds its tests to the report. It fails if the text is
 * malformed or cut short, and what it has read until then stays. */
#pragma once
#include "workspace/reports/report.h"

typedef bool ReportReader(const char *text, TestReport *report, GError **error);

/* JUnit XML. */
bool junit_read(const char *text, TestReport *report, GError **error);

/* What our hooks write: lines of {"name", "status"}, and then {"end": true}. */
bool events_read(const char *text, TestReport *report, GError **error);

/* The lines of `go test -json`. */
bool go_read(const char *text, TestReport *report, GError **error);

/* Turns those lines back into what `go test` prints, for whoever reads the command's output. */
typedef struct GoPrinter GoPrinter;
GoPrinter *go_printer_new(bool verbose);
void go_printer_free(GoPrinter *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoPrinter, go_printer_free)
void go_printer_add(GoPrinter *printer, const char *line, GString *out);

/* The output of `cargo test`, whose JSON form needs a nightly Rust. */
bool cargo_read(const char *text, TestReport *report, GError **error);

/* TAP and CTest's lines, among any other output. They add nothing if there are none. */
bool tap_read(const char *text, TestReport *report, GError **error);
bool ctest_read(const char *text, TestReport *report, GError **error);

/* The runner that says in this output that it found no test, or NULL. */
const char *runner_without_tests(const char *text);

/* Gives each line of `*text` in turn, without its colours and its line ending. */
bool next_line(const char **text, GString *line);
