#include "base/dialect.h"
#include "base/error.h"

static void test_next_step_is_formatted(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(fail(&error, ERROR_NOT_FOUND, "no %s" NEXT_STEP "Try %d more.", "branch", 2));
    g_assert_cmpstr(error->message, ==, "no branch");
    g_assert_cmpstr(error_next_step(error), ==, "Try 2 more.");
}

static void test_an_argument_cannot_supply_the_next_step(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GError) plain = NULL;
    fail(&error, ERROR_INVALID, "%s" NEXT_STEP "Ours.", "a" NEXT_STEP "Theirs.");
    fail(&plain, ERROR_INVALID, "%s", "a" NEXT_STEP "Theirs.");
    g_assert_cmpstr(error_next_step(error), ==, "Ours.");
    g_assert_cmpstr(error_next_step(plain), !=, "Theirs.");
}

static void test_only_our_own_words_follow_the_dialect(void)
{
    g_autoptr(GError) error = NULL;
    dialect_set((Dialect){.merge_requests = true});
    fail(&error, ERROR_INVALID, "a pull request named '%s'" NEXT_STEP "Pull requests need %d.", "my pull request", 2);
    dialect_set((Dialect){0});
    g_assert_cmpstr(error->message, ==, "a merge request named 'my pull request'");
    g_assert_cmpstr(error_next_step(error), ==, "Merge requests need 2.");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/error/next-step-is-formatted", test_next_step_is_formatted);
    g_test_add_func("/error/argument-cannot-supply-the-next-step", test_an_argument_cannot_supply_the_next_step);
    g_test_add_func("/error/only-our-own-words-follow-the-dialect", test_only_our_own_words_follow_the_dialect);
    return g_test_run();
}
