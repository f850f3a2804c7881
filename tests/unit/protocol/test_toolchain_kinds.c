#include "base/error.h"
#include "workspace/protocol/toolchain_kinds.h"
#include "workspace/protocol/toolchain_messages.h"

static const struct {
    const char *tool, *range, *offered, *ranked;
} rankings[] = {
    {"node", "22", "22.2.0 24.0.0 22.10.1 22.2.0 22.11.0rc1", "22.10.1 22.2.0"},
    {"node", "*", "26.0.0 18.1.0 22.1.0 20.1.0 24.1.0 22.3.0", "22.3.0 22.1.0 24.1.0 26.0.0 20.1.0 18.1.0"},
    {"python", ">=3.13 <4", "3.15.0 3.13.1 3.14.0 3.13.9 3.12.0", "3.13.9 3.13.1 3.14.0 3.15.0"},
    {"python", "<3.11", "2.7.18 3.10.1 3.9.0 3.12.0", "3.10.1 3.9.0 2.7.18"},
    {"java", "11", "11.0.9 11.0.9.1", "11.0.9.1 11.0.9"},
    {"bun", ">=1", "1.1.0 1.3.0", "1.3.0 1.1.0"},
    {"node", "22 other::package", "22.1.0", ""},
};

static void test_ranking(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rankings); i++) {
        g_auto(GStrv) offered = g_strsplit(rankings[i].offered, " ", -1);
        g_autoptr(GPtrArray) ranked =
            toolchain_rank(toolchain_kind_find(rankings[i].tool), (const char *const *)offered, rankings[i].range);
        g_ptr_array_add(ranked, NULL);
        g_autofree char *joined = g_strjoinv(" ", (char **)ranked->pdata);
        g_assert_cmpstr(joined, ==, rankings[i].ranked);
    }
}

static void test_fallbacks(void)
{
    static const char *const rows[][3] = {
        {"node", "22.14.0", "22.14.0;22.14;22"}, {"node", "22", "22"},       {"node", "^22.14", "^22.14"},
        {"python", "3.12.1", "3.12.1;3.12"},     {"python", "3.12", "3.12"}, {"php", "8.3", "8.3;>=8.3 <=8"},
        {"mysql", "5.7", "5.7;>=5.7 <=5;8.0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) ranges = toolchain_fallbacks(toolchain_kind_find(rows[i][0]), rows[i][1]);
        g_autofree char *joined = g_strjoinv(";", ranges);
        g_assert_cmpstr(joined, ==, rows[i][2]);
    }
}

static void test_host_refuses_other_packages(void)
{
    static const struct {
        const char *tool, *term;
        bool accepted;
    } rows[] = {
        {"node", "22", true},    {"nodejs", "22", false},   {"pnpm", "9", false},    {"apt", "libstdc++6", true},
        {"apt", "-oa=b", false}, {"apt", "./a.deb", false}, {"apt", "bash-", false}, {"apt", "lib*", false},
        {"apt", "a b", false},   {"apt", "jq\n", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *json = json_pack("{s:s, s:[s], s:b}", "tool", rows[i].tool, "terms", rows[i].term, "retry", false);
        g_autoptr(GError) error = NULL;
        g_assert_cmpint(wanted_toolchain_parse(json, &(WantedToolchain){0}, &error), ==, rows[i].accepted);
        g_assert_true(rows[i].accepted || error_is(error, ERROR_INVALID));
    }
}

static void test_answer_cannot_name_another_folder(void)
{
    json_auto_t *json = toolchain_answer_format(&(ToolchainAnswer){.name = "node-1.0:/tmp"});
    g_assert_false(toolchain_answer_parse(json, &(ToolchainAnswer){0}, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/toolchains/ranking", test_ranking);
    g_test_add_func("/toolchains/fallbacks", test_fallbacks);
    g_test_add_func("/toolchains/other-packages", test_host_refuses_other_packages);
    g_test_add_func("/toolchains/answer", test_answer_cannot_name_another_folder);
    return g_test_run();
}
