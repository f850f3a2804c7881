#include "workspace/reports/collect.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "workspace/reports/formats.h"

enum { MAX_ENTRIES = 500000, MAX_TOTAL_BYTES = 512 << 20, SNIFF_BYTES = 2048 };

static const struct {
    const char *suffix;
    ReportReader *read;
} formats[] = {{".events", events_read}, {".xml", junit_read}, {".go", go_read}, {".cargo", cargo_read}};

/* Maven's and Gradle's, which no hook reports a second time. */
static const struct {
    const char *runner, *pattern;
} java_reports[] = {
    {"maven", "*/surefire-reports/TEST-*.xml"},
    {"maven", "*/failsafe-reports/TEST-*.xml"},
    {"gradle", "*/test-results/*/TEST-*.xml"},
};

typedef struct {
    TestReport *report;
    char *root_prefix;
    size_t bytes_read;
} Collector;

/* Non-blocking, or a FIFO in a report's place would hang the command. */
static char *read_text(const char *path, size_t length, size_t *size, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return or_null(fail(error, ERROR_NOT_FOUND, "it cannot be opened"));
    g_autoptr(GBytes) bytes = fd_read_head(fd, length, size, error);
    return bytes ? text_from_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

static char *read_whole(Collector *collector, const char *path, GError **error)
{
    size_t size = 0, limit = MIN(REPORT_MAX_BYTES, MAX_TOTAL_BYTES - collector->bytes_read);
    g_autofree char *text = read_text(path, limit, &size, error);
    collector->bytes_read += MIN(size, limit);
    if (text && size > limit)
        return or_null(fail(error, ERROR_TOO_LARGE, "it is over %d MiB, or all reports are over %d MiB",
                            REPORT_MAX_BYTES >> 20, MAX_TOTAL_BYTES >> 20));
    return g_steal_pointer(&text);
}

/* Names are made relative to the checkout, and begin with `group` if there is one. */
static void add_report(Collector *collector, const char *runner, const char *group, const char *text,
                       ReportReader *read)
{
    g_autoptr(TestReport) part = test_report_new();
    g_autoptr(GError) error = NULL;
    if (!read(text, part, &error))
        test_report_set_problem(collector->report, "the report of %s is incomplete: %s", runner, error->message);
    if (part->problem)
        test_report_set_problem(collector->report, "%s", part->problem);
    if (part->runners->len > 0)
        test_report_add_runner(collector->report, runner);
    for (unsigned i = 0; i < part->tests->len; i++) {
        const TestResult *test = part->tests->pdata[i];
        g_autoptr(GString) name = g_string_new(test->name);
        text_replace(name, collector->root_prefix, "");
        if (group)
            g_string_prepend(g_string_prepend(name, " > "), group);
        test_report_add(collector->report, name->str, test->status);
    }
}

static void add_file(Collector *collector, const char *runner, const char *group, const char *path, ReportReader *read)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = read_whole(collector, path, &error);
    test_report_add_runner(collector->report, runner);
    if (!text)
        test_report_set_problem(collector->report, "the report of %s was not read: %s", runner, error->message);
    else if (!*text)
        test_report_set_problem(collector->report, "%s ended without writing its report", runner);
    else
        add_report(collector, runner, group, text, read);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* The paths, in order, of the files under `folder` that end in `suffix`. */
static GPtrArray *find_files(Collector *collector, const char *folder, const char *suffix)
{
    static const char *const skipped[] = {".git", "node_modules", ".venv", ".tox", ".nox", "vendor", NULL};
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, by_name);
    unsigned count = 0;
    for (FTSENT *entry; walk && (entry = fts_read(walk)) && ++count <= MAX_ENTRIES;) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0 && g_strv_contains(skipped, entry->fts_name))
            fts_set(walk, entry, FTS_SKIP);
        else if ((entry->fts_info == FTS_NSOK || entry->fts_info == FTS_F) && g_str_has_suffix(entry->fts_name, suffix))
            g_ptr_array_add(paths, g_strdup(entry->fts_path));
    }
    if (count > MAX_ENTRIES && collector->report->runners->len == 0)
        test_report_set_problem(collector->report, "the checkout has too many files to search for reports");
    if (walk)
        fts_close(walk);
    return paths;
}

static void add_hooks_files(Collector *collector, const char *runs)
{
    g_autoptr(GPtrArray) paths = find_files(collector, runs, "");
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i], *name = path + strlen(runs) + 1;
        if (g_str_has_prefix(name, "prove/")) {
            add_file(collector, "TAP", name + strlen("prove/"), path, tap_read);
            continue;
        }
        g_auto(GStrv) parts = g_strsplit(name, ".", 3);
        for (size_t row = 0; g_strv_length(parts) == 3 && row < G_N_ELEMENTS(formats); row++)
            if (g_str_has_suffix(name, formats[row].suffix))
                add_file(collector, parts[1], NULL, path, formats[row].read);
    }
}

static bool is_new_junit(const char *path, struct timespec began)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_ctim.tv_sec < began.tv_sec ||
        (status.st_ctim.tv_sec == began.tv_sec && status.st_ctim.tv_nsec < began.tv_nsec))
        return false;
    size_t size;
    g_autofree char *head = read_text(path, SNIFF_BYTES, &size, NULL);
    return head && (strstr(head, "<testsuite ") || strstr(head, "<testsuite>") || strstr(head, "<testsuites"));
}

static const char *java_runner(const char *path)
{
    for (size_t row = 0; row < G_N_ELEMENTS(java_reports); row++)
        if (g_pattern_match_simple(java_reports[row].pattern, path))
            return java_reports[row].runner;
    return NULL;
}

/* Any other file is likely to repeat what a hook has reported, so it counts only if it is all there is. */
static void add_found_files(Collector *collector, const FinishedCommand *command)
{
    g_autoptr(GPtrArray) paths = find_files(collector, command->root, ".xml");
    for (unsigned i = 0; i < paths->len; i++) {
        const char *runner = java_runner(paths->pdata[i]);
        if (runner && is_new_junit(paths->pdata[i], command->began))
            add_file(collector, runner, NULL, paths->pdata[i], junit_read);
    }
    if (collector->report->runners->len > 0)
        return;
    for (unsigned i = 0; i < paths->len; i++)
        if (is_new_junit(paths->pdata[i], command->began))
            add_file(collector, "JUnit XML", NULL, paths->pdata[i], junit_read);
}

static void add_output(Collector *collector, const char *path)
{
    TestReport *report = collector->report;
    g_autofree char *text = report->tests->len == 0 ? read_whole(collector, path, NULL) : NULL;
    if (!text)
        return;
    if (report->runners->len == 0)
        add_report(collector, "ctest", NULL, text, ctest_read);
    if (report->runners->len == 0)
        add_report(collector, "TAP", NULL, text, tap_read);
    const char *runner = report->tests->len == 0 ? runner_without_tests(text) : NULL;
    if (!runner)
        return;
    /* That explains why it wrote no report. */
    if (report->runners->len == 1 && g_str_equal(report->runners->pdata[0], runner))
        g_clear_pointer(&report->problem, g_free);
    test_report_add_runner(report, runner);
}

TestReport *reports_collect(const FinishedCommand *command)
{
    g_autofree char *root_prefix = g_strconcat(command->root, "/", NULL);
    Collector collector = {.report = test_report_new(), .root_prefix = root_prefix};
    add_hooks_files(&collector, command->runs);
    add_found_files(&collector, command);
    add_output(&collector, command->output);
    return collector.report;
}
