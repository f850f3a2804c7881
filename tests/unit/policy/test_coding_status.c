#include "bot/policy/coding_status.h"

enum { FACTS = 5 };

/* The table of docs/admin.md, in which the first row that matches wins. A dot matches either value. */
static const struct {
    const char *facts; /* supported, installed, requested, enabled, usable grant */
    CodingStatus status;
} table[] = {
    {"n....", CODING_UNSUPPORTED},
    {".ny..", CODING_REDEPLOY_REQUIRED},
    {".nn..", CODING_NOT_INSTALLED},
    {"...yn", CODING_SETUP_REQUIRED},
    {".y.yy", CODING_ON},
    {".....", CODING_OFF},
};

static bool matches(const char *pattern, unsigned bits)
{
    for (int i = 0; i < FACTS; i++)
        if (pattern[i] == (bits >> i & 1 ? 'n' : 'y'))
            return false;
    return true;
}

static void test_every_combination(void)
{
    for (unsigned bits = 0; bits < 1 << FACTS; bits++) {
        size_t row = 0;
        while (!matches(table[row].facts, bits))
            row++;
        GError problem = {0};
        CodingFacts facts = {bits & 1 ? NULL : &problem, bits & 2, bits & 4, bits & 8, bits & 16};
        g_assert_cmpint(coding_status(&facts), ==, table[row].status);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/coding-status/every-combination", test_every_combination);
    return g_test_run();
}
