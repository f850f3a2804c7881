#include <glib.h>

#include "bot/review/proofs/verdict.h"

typedef struct {
    const char *name;
    ProofFacts facts;
    ProofOutcome outcome;
} Row;

static const Row rows[] = {
    {"/proof/tests-passed", {.has_check = true, .is_reported = true, .needs_report = true, .passed = 2}, PROOF_PASSED},
    {"/proof/own-check-needs-no-report", {.has_check = true}, PROOF_PASSED},
    {"/proof/proposed-check-needs-one", {.has_check = true, .needs_report = true}, PROOF_NO_TESTS},
    {"/proof/empty-report", {.has_check = true, .is_reported = true}, PROOF_NO_TESTS},
    {"/proof/hidden-failure", {.has_check = true, .is_reported = true, .passed = 2, .failed = 1}, PROOF_FAILED},
    {"/proof/failed-set-up-without-check", {.step_failed = true}, PROOF_FAILED},
    {"/proof/no-check", {.is_reported = true}, PROOF_NO_CHECK},
    {"/proof/wrong-toolchain", {.has_problem = true, .has_check = true, .passed = 2}, PROOF_NOT_RUN},
    {"/proof/limit-is-no-failure", {.has_problem = true, .step_failed = true}, PROOF_NOT_RUN},
};

static void test_judge(const void *data)
{
    const Row *row = data;
    g_assert_cmpstr(proof_outcome_name(proof_judge(&row->facts)), ==, proof_outcome_name(row->outcome));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_judge);
    return g_test_run();
}
