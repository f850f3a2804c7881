#include "bot/review/receipts/wording.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "bot/conversation/posts.h"

enum { MAX_CODE = 400, MAX_PATHS_SHOWN = 5 };

static const struct {
    const char *key, *words;
} notes[] = {
    {"check", "The change touches the check itself"},
    {"deleted", "The change deletes tests"},
    {"skipped", "The change skips tests"},
};

const char *wording_outcome(Outcome outcome)
{
    static const char *const words[] = {[OUTCOME_PASSED] = "passed",
                                        [OUTCOME_FAILED] = "failed",
                                        [OUTCOME_BASE_FAILS] = "also fails on the base",
                                        [OUTCOME_NOT_RUN] = "could not run",
                                        [OUTCOME_NO_CHECK] = "no check found"};
    return words[outcome];
}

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

static void append_notes(GString *text, const json_t *found)
{
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
        const json_t *paths = json_object_get(found, notes[i].key);
        size_t count = json_array_size(paths);
        if (count > 0)
            g_string_append_printf(text, "\n- **%s:**", notes[i].words);
        for (size_t j = 0; j < MIN(count, MAX_PATHS_SHOWN); j++)
            append_code(text, j ? ", " : " ", json_string_value(json_array_get(paths, j)));
        if (count > MAX_PATHS_SHOWN)
            g_string_append_printf(text, " and %zu more", count - MAX_PATHS_SHOWN);
    }
}

static void append_reasons(GString *text, const json_t *record)
{
    const json_t *why = json_object_get(record, "why");
    if (why) {
        append_code(text, "\n- Why: ", json_get_text(why, "code", NULL));
        append_code(text, ", ", json_get_text(why, "reason", NULL));
        append_code(text, "\n- Next: ", json_get_text(why, "next", NULL));
    }
    if (json_get_text(record, "remark", NULL))
        g_string_append_printf(text, "\n- %s", json_get_text(record, "remark", ""));
}

static void append_change(GString *text, const json_t *record)
{
    int64_t files = json_get_int(record, "files", -1);
    if (files < 0) {
        g_string_append(text, "\n- Change: could not be read");
        return;
    }
    g_string_append_printf(text, "\n- Change: %" PRId64 " file%s, +%" PRId64 " -%" PRId64, files, files == 1 ? "" : "s",
                           json_get_int(record, "added", 0), json_get_int(record, "removed", 0));
    if (json_get_text(record, "base", NULL)) {
        g_string_append_printf(text, ", since `%.12s`", json_get_text(record, "base", ""));
        append_code(text, " of ", json_get_text(record, "base_branch", NULL));
    }
}

static void append_origin(GString *text, const json_t *row, const json_t *record)
{
    append_code(text, "\n- Asked by ", json_get_text(record, "asker", NULL));
    if (json_get_text(record, "link", NULL))
        g_string_append_printf(text, " in [this thread](%s)", json_get_text(record, "link", ""));
    else
        g_string_append_printf(text, " in thread %" PRId64, json_get_int(row, "thread", 0));
    g_string_append_printf(text, "\n- Cost of the thread so far: $%.2f of model time",
                           (double)json_get_int(record, "thread_micros", 0) / 1e6);
    append_duration(text, " and ", json_get_int(record, "thread_code_ms", 0));
    g_string_append(text, " of running code");
    if (json_get_int(record, "code_ms", 0) > 0) {
        append_duration(text, ", ", json_get_int(record, "code_ms", 0));
        g_string_append(text, " of it for this receipt");
    }
}

char *wording_receipt(const json_t *row)
{
    const json_t *record = json_object_get(row, "record");
    const char *stale_by = json_get_text(row, "stale_by", NULL);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "**Receipt%s: %s**\n", stale_by ? " (stale)" : "", json_get_text(record, "outcome", ""));
    if (stale_by)
        g_string_append_printf(text, "\n- The branch is now at `%.12s`, which this does not cover.", stale_by);
    append_reasons(text, record);
    append_notes(text, json_object_get(record, "notes"));
    if (json_get_bool(record, "partial", false))
        g_string_append(text,
                        "\n- The change is too large to be searched in full for edits to the check or the tests.");
    g_string_append_printf(text, "\n- Commit: `%.12s`", json_get_text(row, "commit_id", ""));
    append_code(text, " on ", json_get_text(row, "branch", NULL));
    append_code(text, " of ", json_get_text(row, "repo", NULL));
    append_change(text, record);
    if (json_get_text(record, "command", NULL))
        append_code(text, "\n- Command, in a clean workspace: ", json_get_text(record, "command", ""));
    else
        g_string_append(text, "\n- Command: none");
    append_origin(text, row, record);
    return g_string_free(text, FALSE);
}

char *wording_stale(const json_t *row)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The receipt for `%.12s` is stale:", json_get_text(row, "commit_id", ""));
    append_code(text, " ", json_get_text(row, "branch", NULL));
    g_string_append_printf(text, " is now at `%.12s`.", json_get_text(row, "stale_by", ""));
    return g_string_free(text, FALSE);
}
