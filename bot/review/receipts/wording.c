#include "bot/review/receipts/wording.h"

#include <inttypes.h>

#include "base/text.h"
#include "bot/conversation/posts.h"

enum { MAX_CODE = 400, MAX_NAMES_SHOWN = 5 };

static void append_code(GString *text, const char *before, const char *untrusted)
{
    g_autofree char *code = post_format_code(text_is_empty(untrusted) ? "?" : untrusted, MAX_CODE);
    g_string_append_printf(text, "%s%s", before, code);
}

static void append_duration(GString *text, const char *before, int64_t ms)
{
    g_autofree char *duration = text_duration((ms + 999) / 1000);
    g_string_append_printf(text, "%s%s", before, duration);
}

static void append_names(GString *text, const char *words, const json_t *names, int64_t count)
{
    size_t shown = MIN(json_array_size(names), MAX_NAMES_SHOWN);
    if (count > 0)
        g_string_append_printf(text, "\n- **%s:**", words);
    for (size_t i = 0; i < shown; i++)
        append_code(text, i ? ", " : " ", json_string_value(json_array_get(names, i)));
    if (count > (int64_t)shown)
        g_string_append_printf(text, " and %" PRId64 " more", count - (int64_t)shown);
}

static void append_note(GString *text, const char *words, const json_t *paths)
{
    append_names(text, words, paths, (int64_t)json_array_size(paths));
}

static void append_counts(GString *text, const char *before, const struct ReceiptTests *tests)
{
    if (tests->reported)
        g_string_append_printf(text, "%s%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " skipped", before,
                               tests->passed, tests->failed, tests->skipped);
}

static void append_tests(GString *text, const ReceiptRecord *record)
{
    static const char *const headings[LIST_COUNT] = {
        [LIST_NEWLY_FAILING] = "Newly failing",
        [LIST_FAILING] = "Failing",
        [LIST_HIDDEN] = "Failing with the base's own check",
        [LIST_STILL_FAILING] = "Failing before this change too",
        [LIST_FIXED] = "Newly fixed",
        [LIST_REMOVED] = "Ran on the base, but removed or not run here",
        [LIST_SKIPPED] = "Newly skipped",
        [LIST_EXCUSED] = "Marked by an admin as unable to pass in a workspace",
        [LIST_UNCHECKED] = "Changed, in a project whose tests did not run",
        [LIST_REFUSED] = "Refused by Thimble's workspace",
    };
    const struct ReceiptTests *tests = &record->tests;
    append_counts(text, "\n- Tests: ", tests);
    for (ReceiptList list = 0; list < LIST_COUNT; list++)
        append_names(text, headings[list], record->lists[list].names, record->lists[list].count);
    if (tests->added > 0)
        g_string_append_printf(text,
                               "\n- New tests: %" PRId64 " of %" PRId64
                               " fail on the base's code (a test that proves the change should fail there)",
                               tests->added_fail_on_base, tests->added);
}

static void append_reasons(GString *text, const ReceiptRecord *record)
{
    if (record->why.code) {
        append_code(text, "\n- Why: ", record->why.code);
        append_code(text, ", ", record->why.reason);
        append_code(text, "\n- Next: ", record->why.next);
    }
    g_auto(GStrv) remarks = g_strsplit(record->remark ?: "", "\n", -1);
    for (char **remark = remarks; *remark; remark++)
        g_string_append_printf(text, "\n- %s", *remark);
}

static void append_change(GString *text, const ReceiptRecord *record)
{
    int64_t files = record->files;
    if (files < 0) {
        g_string_append(text, "\n- Change: could not be read");
        return;
    }
    g_string_append_printf(text, "\n- Change: %" PRId64 " file%s, +%" PRId64 " -%" PRId64, files, files == 1 ? "" : "s",
                           record->added, record->removed);
    if (record->base) {
        g_string_append_printf(text, ", since `%.12s`", record->base);
        append_code(text, " of ", record->base_branch);
        g_string_append(text, " (the base)");
    }
}

static void append_origin(GString *text, const Receipt *receipt, const ReceiptRecord *record)
{
    append_code(text, "\n- Asked by ", record->asker);
    if (record->link)
        g_string_append_printf(text, " in [this thread](%s)", record->link);
    else
        g_string_append_printf(text, " in thread %" PRId64, receipt->thread);
    g_string_append_printf(text, "\n- Cost of the thread so far: $%.2f of model time",
                           (double)record->thread_micros / 1e6);
    append_duration(text, " and ", record->thread_code_ms);
    g_string_append(text, " of running code");
    if (record->code_ms > 0) {
        append_duration(text, ", ", record->code_ms);
        g_string_append(text, " of it for this receipt");
    }
}

char *wording_findings(const ReceiptRecord *record)
{
    GString *text = g_string_new(NULL);
    append_reasons(text, record);
    append_tests(text, record);
    append_note(text, "The change touches the check itself", record->notes.check);
    append_note(text, "The change deletes tests", record->notes.deleted);
    append_note(text, "The change skips tests", record->notes.skipped);
    if (record->partial)
        g_string_append(text,
                        "\n- The change is too large to be searched in full for edits to the check or the tests.");
    return g_string_free(text, FALSE);
}

char *wording_summary(const ReceiptRecord *record)
{
    GString *text = g_string_new(outcome_name(record->outcome));
    append_counts(text, "; tests: ", &record->tests);
    return g_string_free(text, FALSE);
}

char *wording_receipt(const Receipt *receipt, const ReceiptRecord *record)
{
    const char *stale_by = receipt->stale_by;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "**Receipt%s: %s**\n", stale_by ? " (stale)" : "", outcome_name(record->outcome));
    if (stale_by)
        g_string_append_printf(text, "\n- The branch is now at `%.12s`, which this does not cover.", stale_by);
    g_autofree char *findings = wording_findings(record);
    g_string_append(text, findings);
    g_string_append_printf(text, "\n- Commit: `%.12s`", receipt->commit_id);
    append_code(text, " on ", receipt->branch);
    append_code(text, " of ", receipt->repo);
    append_change(text, record);
    if (record->command)
        append_code(text, "\n- Command, in a clean workspace: ", record->command);
    else
        g_string_append(text, "\n- Command: none");
    g_auto(GStrv) parts = g_strsplit(record->parts ?: "", "\n", -1);
    for (char **part = parts; *part; part++)
        append_code(text, "\n  - ", *part);
    append_origin(text, receipt, record);
    return g_string_free(text, FALSE);
}

char *wording_stale(const Receipt *receipt)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The receipt for `%.12s` is stale:", receipt->commit_id);
    append_code(text, " ", receipt->branch);
    g_string_append_printf(text, " is now at `%.12s`.", receipt->stale_by);
    return g_string_free(text, FALSE);
}
