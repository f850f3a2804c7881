/* What an outcome is decided from, and which runs that takes. Pure. */
#pragma once
#include "bot/review/receipts/change.h"
#include "bot/review/receipts/run.h"

/* The runs are made in this order. One that is not needed is NULL. */
typedef struct {
    const Change *change;
    const json_t *excused;    /* the grant's marks */
    const char *check;        /* the text of the check's commands and script */
    const CheckRun *own;      /* of the commit */
    const CheckRun *base;     /* of the base */
    const CheckRun *restored; /* of the commit, with the base's check put back */
    const CheckRun *proof;    /* of the base, with the commit's tests */
    bool with_old_tests;      /* `restored` has the base's tests, whether or not the change drops any */
} Evidence;

bool evidence_needs_base(const Evidence *evidence);

/* Which of the changed files are put back, to make the base's own check. */
typedef struct {
    bool check;  /* those whose role is FILE_CHECK */
    bool shared; /* FILE_SHARED; only where the reports cannot show that the base's check still runs whole */
    bool tests;  /* FILE_TEST; only where tests were deleted or skipped */
} Restoring;

Restoring evidence_restoring(const Evidence *evidence);
bool restoring_covers(Restoring restoring, const ChangedFile *file);
bool evidence_needs_restored(const Evidence *evidence);

/* Whether `restored` ran edited tests, which may fail there only for want of the change's configuration. */
bool evidence_needs_old_tests(const Evidence *evidence);

/* Whether the change adds tests in files that can be laid over the base. */
bool evidence_needs_proof(const Evidence *evidence);
bool proof_covers(const ChangedFile *file);

/* Whether the process of an unchanged file, whose tests ran on the base, ended before them here. */
bool evidence_has_cut_file(const Evidence *evidence);

/* Whether fewer of the base's tests ran than renaming some would explain. */
bool evidence_shows_lost_tests(const Evidence *evidence);

/* Whether the part ran tests on the base, and is not seen to run any with a check that the change has touched. */
bool evidence_part_is_silenced(const Evidence *evidence, const PartResult *result);

/* Whether a file that may say how to check, or a test, is changed. */
bool evidence_touches_check_or_tests(const Evidence *evidence);
