/* What a run of a recipe comes to. */
#pragma once
#include <stdbool.h>

typedef enum { PROOF_PASSED, PROOF_FAILED, PROOF_NO_TESTS, PROOF_NO_CHECK, PROOF_NOT_RUN } ProofOutcome;

typedef struct {
    bool has_problem; /* a toolchain, a service, a limit or Thimble itself stood in the way */
    bool step_failed;
    bool has_check;
    bool is_reported;  /* the counts below are known, and not only exit statuses */
    bool needs_report; /* the check is the model's, so its exit status proves nothing */
    unsigned passed, failed;
} ProofFacts;

ProofOutcome proof_judge(const ProofFacts *facts);
const char *proof_outcome_name(ProofOutcome outcome);

/* A sentence on the tests, which may be empty. */
char *proof_remark(const ProofFacts *facts);
