/* What a receipt says. It is stored as JSON in the receipt's row, and is the detail of its history entry. */
#pragma once
#include "bot/review/receipts/notes.h"

typedef enum {
    OUTCOME_NONE, /* not yet */
    OUTCOME_PASSED,
    OUTCOME_FAILED,
    OUTCOME_BASE_FAILS,
    OUTCOME_NOT_RUN,
    OUTCOME_NO_CHECK,
    OUTCOME_NO_TESTS,
    OUTCOME_CHECK_CHANGED,
    OUTCOME_PARTLY_CHECKED,
} Outcome;

/* The words that people read, which are also what is stored. NULL for OUTCOME_NONE. */
const char *outcome_name(Outcome outcome);

/* The lists of names in a receipt. */
typedef enum {
    LIST_NEWLY_FAILING, /* tests that fail here and not on the base */
    LIST_FAILING,       /* tests that fail here, of which the base says nothing */
    LIST_HIDDEN,        /* tests that fail on this commit under the base's own check */
    LIST_STILL_FAILING,
    LIST_FIXED,
    LIST_REMOVED,   /* tests that ran on the base, and not here */
    LIST_SKIPPED,   /* tests that ran on the base, and are skipped here */
    LIST_EXCUSED,   /* tests that fail, and that an admin has marked as unable to pass in a workspace */
    LIST_UNCHECKED, /* changed files in projects whose tests did not run */
    LIST_REFUSED,   /* the hosts and look-ups that the workspace refused the check */
    LIST_COUNT,
} ReceiptList;

enum { RECEIPT_MAX_NAMES = 20 };

typedef struct {
    int64_t count;
    json_t *names; /* the first few */
} NameList;

/* Everything in it is borrowed, and any text may be NULL. */
typedef struct {
    Outcome outcome;
    struct ReceiptProblem {
        const char *code, *reason, *next;
    } why;              /* if the check could not run */
    const char *remark; /* sentences of Thimble's own, one to a line */
    struct ReceiptTests {
        bool reported; /* else no runner gave a report */
        int64_t passed, failed, skipped;
        int64_t added, added_fail_on_base; /* of the tests that the change adds, those that were tried on the base */
    } tests;
    NameList lists[LIST_COUNT];
    const char *command;
    const char *parts; /* a line for each part of the check, and for each job that was not run */
    int64_t code_ms;   /* how long the receipt ran code */

    const char *base, *base_branch; /* the commit where the branch left its base */
    int64_t files, added, removed;  /* `files` is -1 if the change could not be read */
    Notes notes;
    bool partial; /* the notes cover only some of the files */

    const char *person, *asker, *link;     /* who asked, by id and by name, and where */
    int64_t thread_micros, thread_code_ms; /* the thread's cost so far */
} ReceiptRecord;

/* A record grows as the work goes on, so a member may be absent. One of the wrong type is an error. */
G_GNUC_WARN_UNUSED_RESULT
bool receipt_record_parse(const json_t *json, ReceiptRecord *record, GError **error);

json_t *receipt_record_format(const ReceiptRecord *record);
