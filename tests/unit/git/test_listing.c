#include <string.h>

#include "base/json.h"
#include "git/repo/listing.h"

#define COMMIT "1111111111111111111111111111111111111111"
#define TAG "2222222222222222222222222222222222222222"

static const char answer[] = "0050" COMMIT " HEAD symref-target:refs/heads/main\n"
                             "003d" COMMIT " refs/heads/main\n"
                             "003e" COMMIT " refs/pull/1/head\n"
                             "006a" TAG " refs/tags/v1 peeled:" COMMIT "\n"
                             "0000";

static void test_branches_tags_and_head(void)
{
    json_auto_t *listing = repo_listing_parse(answer, strlen(answer));
    json_auto_t *expected = json_pack("{s:s, s:{s:s, s:s, s:s}}", "head", "refs/heads/main", "refs", "refs/heads/main",
                                      COMMIT, "refs/tags/v1", TAG, "refs/tags/v1^{}", COMMIT);
    g_assert_true(json_equal(listing, expected));
}

/* Half a listing could equal an older, whole one. */
static void test_a_cut_answer_is_no_listing(void)
{
    for (size_t size = 0; size < strlen(answer); size++)
        g_assert_null(repo_listing_parse(answer, size));
}

static void test_other_answers_are_no_listing(void)
{
    const char *others[] = {"<html>Sign in</html>", "0008NAK\n0000", "00040000", "002d" COMMIT "\n0000"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_null(repo_listing_parse(others[i], strlen(others[i])));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/listing/branches-tags-and-head", test_branches_tags_and_head);
    g_test_add_func("/listing/cut-answer", test_a_cut_answer_is_no_listing);
    g_test_add_func("/listing/other-answers", test_other_answers_are_no_listing);
    return g_test_run();
}
