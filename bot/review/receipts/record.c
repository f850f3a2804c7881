#include "bot/review/receipts/record.h"

#include "base/error.h"
#include "base/json.h"
#include "workspace/protocol/message.h"

static const char *const outcome_names[] = {[OUTCOME_PASSED] = "passed",
                                            [OUTCOME_FAILED] = "failed",
                                            [OUTCOME_BASE_FAILS] = "also fails on the base",
                                            [OUTCOME_NOT_RUN] = "could not run",
                                            [OUTCOME_NO_CHECK] = "no check found",
                                            [OUTCOME_NO_TESTS] = "no tests ran",
                                            [OUTCOME_CHECK_CHANGED] = "check changed",
                                            [OUTCOME_PARTLY_CHECKED] = "partly checked"};

static const Field problem_fields[] = {
    FIELD(struct ReceiptProblem, code, TEXT, REQUIRED),
    FIELD(struct ReceiptProblem, reason, TEXT, REQUIRED),
    FIELD(struct ReceiptProblem, next, TEXT, REQUIRED),
    {0},
};

static const Field notes_fields[] = {
    FIELD(Notes, check, TEXTS, REQUIRED),
    FIELD(Notes, deleted, TEXTS, REQUIRED),
    FIELD(Notes, skipped, TEXTS, REQUIRED),
    {0},
};

static const Field tests_fields[] = {
    FIELD(struct ReceiptTests, reported, BOOL, REQUIRED),
    FIELD(struct ReceiptTests, passed, NUMBER, REQUIRED),
    FIELD(struct ReceiptTests, failed, NUMBER, REQUIRED),
    FIELD(struct ReceiptTests, skipped, NUMBER, REQUIRED),
    FIELD(struct ReceiptTests, added, NUMBER, REQUIRED),
    FIELD(struct ReceiptTests, added_fail_on_base, NUMBER, REQUIRED),
    {0},
};

static const Field list_fields[] = {
    FIELD(NameList, count, NUMBER, REQUIRED),
    FIELD(NameList, names, TEXTS, REQUIRED),
    {0},
};

#define LIST_FIELD(name, list) \
    { \
        name, offsetof(ReceiptRecord, lists[list]), FIELD_STRUCT, OPTIONAL, list_fields \
    }

/* It begins with the lists, in their order. */
static const Field fields[] = {
    LIST_FIELD("newly_failing", LIST_NEWLY_FAILING),
    LIST_FIELD("failing", LIST_FAILING),
    LIST_FIELD("hidden", LIST_HIDDEN),
    LIST_FIELD("still_failing", LIST_STILL_FAILING),
    LIST_FIELD("fixed", LIST_FIXED),
    LIST_FIELD("removed_tests", LIST_REMOVED),
    LIST_FIELD("newly_skipped", LIST_SKIPPED),
    LIST_FIELD("excused", LIST_EXCUSED),
    LIST_FIELD("unchecked", LIST_UNCHECKED),
    LIST_FIELD("refused", LIST_REFUSED),
    {"tests", offsetof(ReceiptRecord, tests), FIELD_STRUCT, OPTIONAL, tests_fields},
    {"why", offsetof(ReceiptRecord, why), FIELD_STRUCT, OPTIONAL, problem_fields},
    {"notes", offsetof(ReceiptRecord, notes), FIELD_STRUCT, OPTIONAL, notes_fields},
    FIELD(ReceiptRecord, remark, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, command, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, parts, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, code_ms, NUMBER, OPTIONAL),
    FIELD(ReceiptRecord, base, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, base_branch, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, files, NUMBER, OPTIONAL),
    FIELD(ReceiptRecord, added, NUMBER, OPTIONAL),
    FIELD(ReceiptRecord, removed, NUMBER, OPTIONAL),
    FIELD(ReceiptRecord, partial, BOOL, OPTIONAL),
    FIELD(ReceiptRecord, person, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, asker, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, link, TEXT, OPTIONAL),
    FIELD(ReceiptRecord, thread_micros, NUMBER, OPTIONAL),
    FIELD(ReceiptRecord, thread_code_ms, NUMBER, OPTIONAL),
    {0},
};

const char *outcome_name(Outcome outcome)
{
    return outcome_names[outcome];
}

static bool parse_outcome(const json_t *name, Outcome *outcome, GError **error)
{
    for (*outcome = OUTCOME_PASSED; *outcome < G_N_ELEMENTS(outcome_names); ++*outcome)
        if (g_strcmp0(json_string_value(name), outcome_names[*outcome]) == 0)
            return true;
    *outcome = OUTCOME_NONE;
    return !name || fail(error, ERROR_INVALID, "'outcome' is not one that Thimble knows");
}

bool receipt_record_parse(const json_t *json, ReceiptRecord *record, GError **error)
{
    *record = (ReceiptRecord){.files = -1};
    if (message_parse(json, fields, record, error) &&
        parse_outcome(json_object_get(json, "outcome"), &record->outcome, error))
        return true;
    *record = (ReceiptRecord){.files = -1};
    return fail_prefix(error, "reading a receipt's record");
}

json_t *receipt_record_format(const ReceiptRecord *record)
{
    json_t *json = message_format(fields, record);
    json_object_set_new(json, "outcome", json_text(outcome_name(record->outcome)));
    const struct {
        const char *name;
        bool known;
    } optional[] = {
        {"outcome", record->outcome},      {"why", record->why.code},     {"remark", record->remark},
        {"command", record->command},      {"base", record->base},        {"base_branch", record->base_branch},
        {"files", record->files >= 0},     {"added", record->files >= 0}, {"removed", record->files >= 0},
        {"notes", record->notes.check},    {"partial", record->partial},  {"parts", record->parts},
        {"tests", record->tests.reported},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(optional); i++)
        if (!optional[i].known)
            json_object_del(json, optional[i].name);
    for (ReceiptList list = 0; list < LIST_COUNT; list++)
        if (record->lists[list].count == 0)
            json_object_del(json, fields[list].name);
    return json;
}
