#include "base/error.h"
#include "base/json.h"
#include "bot/review/receipts/wording.h"

#define COMMIT "\n- Commit: `0123456789ab` on `thimble/x` of `acme/shop`"

/* Records in the form of format 13. */
static const struct Stored {
    const char *name, *json, *words;
} stored[] = {
    {"/record/failed",
     "{'person': 'slack:U01', 'asker': 'Ann', 'link': 'https://chat.test/1', 'base': 'fedcba9876543210', "
     "'base_branch': 'main', 'files': 2, 'added': 3, 'removed': 0, 'partial': true, "
     "'notes': {'check': ['Makefile'], 'deleted': [], 'skipped': ['a.py', 'b.py']}, 'command': 'make test', "
     "'remark': 'The check passes on the base.', 'outcome': 'failed', 'code_ms': 1500, 'thread_micros': 120000, "
     "'thread_code_ms': 4000}",
     "**Receipt: failed**\n\n- The check passes on the base.\n- **The change touches the check itself:** `Makefile`"
     "\n- **The change skips tests:** `a.py`, `b.py`"
     "\n- The change is too large to be searched in full for edits to the check or the tests." COMMIT
     "\n- Change: 2 files, +3 -0, since `fedcba987654` of `main` (the base)"
     "\n- Command, in a clean workspace: `make test`"
     "\n- Asked by `Ann` in [this thread](https://chat.test/1)"
     "\n- Cost of the thread so far: $0.12 of model time and 4 s of running code, 2 s of it for this receipt"},
    {"/record/change-not-read",
     "{'person': 'operator', 'asker': 'operator', 'link': null, 'outcome': 'could not run', "
     "'why': {'code': 'paused', 'reason': 'it is paused', 'next': 'Resume it.'}, 'code_ms': 0, 'thread_micros': 0, "
     "'thread_code_ms': 1000}",
     "**Receipt: could not run**\n\n- Why: `paused`, `it is paused`\n- Next: `Resume it.`" COMMIT
     "\n- Change: could not be read\n- Command: none\n- Asked by `operator` in thread 7"
     "\n- Cost of the thread so far: $0.00 of model time and 1 s of running code"},
};

static json_t *load(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(quoted, 0, NULL);
    g_assert_nonnull(json);
    return json;
}

static void test_stored(const void *data)
{
    const struct Stored *row = data;
    json_auto_t *json = load(row->json);
    ReceiptRecord record;
    g_assert_true(receipt_record_parse(json, &record, NULL));
    const Receipt receipt = {.thread = 7, .repo = "acme/shop", .branch = "thimble/x", .commit_id = "0123456789abcdef"};
    g_autofree char *words = wording_receipt(&receipt, &record);
    g_assert_cmpstr(words, ==, row->words);
    json_auto_t *again = receipt_record_format(&record);
    g_assert_true(json_equal(again, json));
}

static void test_refused(void)
{
    static const char *const records[] = {"[]",
                                          "{'outcome': 'fine'}",
                                          "{'outcome': 1}",
                                          "{'files': '2'}",
                                          "{'notes': {'check': []}}",
                                          "{'why': {'code': 'failed'}}"};
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++) {
        json_auto_t *json = load(records[i]);
        g_autoptr(GError) error = NULL;
        ReceiptRecord record;
        g_assert_false(receipt_record_parse(json, &record, &error));
        g_assert_true(error_is(error, ERROR_INVALID));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(stored); i++)
        g_test_add_data_func(stored[i].name, &stored[i], test_stored);
    g_test_add_func("/record/refused", test_refused);
    return g_test_run();
}
