#include "bot/review/proofs/verdict.h"

#include <glib.h>

ProofOutcome proof_judge(const ProofFacts *facts)
{
    if (facts->has_problem)
        return PROOF_NOT_RUN;
    if (facts->step_failed || facts->failed > 0)
        return PROOF_FAILED;
    if (!facts->has_check)
        return PROOF_NO_CHECK;
    return facts->passed == 0 && (facts->is_reported || facts->needs_report) ? PROOF_NO_TESTS : PROOF_PASSED;
}

const char *proof_outcome_name(ProofOutcome outcome)
{
    static const char *const names[] = {[PROOF_PASSED] = "passed",
                                        [PROOF_FAILED] = "failed",
                                        [PROOF_NO_TESTS] = "no tests ran",
                                        [PROOF_NO_CHECK] = "no check found",
                                        [PROOF_NOT_RUN] = "could not run"};
    return names[outcome];
}

char *proof_remark(const ProofFacts *facts)
{
    const char *tests = facts->passed == 1 ? "test" : "tests";
    if (facts->failed > 0)
        return g_strdup_printf("%u %s passed and %u failed.", facts->passed, tests, facts->failed);
    if (facts->passed > 0)
        return g_strdup_printf("%u %s passed.", facts->passed, tests);
    ProofOutcome outcome = proof_judge(facts);
    if (outcome == PROOF_NO_TESTS && !facts->is_reported)
        return g_strdup(
            "The check reported no test. A runner that Thimble does not know must print TAP or write JUnit XML.");
    return g_strdup(
        outcome == PROOF_PASSED ? "The check gives no report of its tests, so only its exit status is known." : "");
}
