#include "git/forge/forge.h"
#include "tests/fuzz/quick_actions.h"

/* A text, and what is sent for it; NULL if that is the same. */
static const char *const texts[][3] = {
    {"alone", "/merge", "\\/merge"},
    {"with-arguments", "Done.\n/label ~bug\n/assign me\n", "Done.\n\\/label ~bug\n\\/assign me\n"},
    {"any-case", "/APPROVE\t\n/loc\u212a", "\\/APPROVE\t\n\\/loc\u212a"},
    {"carriage-returns", "a\r\n\r/mer\rge\r\n", "a\n\\/merge\n"},
    {"start-that-may-be-trimmed", "\n\t     /merge", "\n\t     \\/merge"},
    {"in-html", "<details>\n\n/close\n</details>", "<details>\n\n\\/close\n</details>"},
    {"code-block-moves-whole", "```suggestion:-0+0\n/build\n\n  x\n```\n/close",
     " ```suggestion:-0+0\n /build\n\n   x\n ```\n\\/close"},
    {"indented-code-block", "  ~~~\n/merge\n  ~~~", "  ~~~\n /merge\n  ~~~"},
    {"open-code-block", "````\n```\n/merge", " ````\n ```\n /merge"},
    {"closing-fence-still-closes", "```\n/merge\n   ```", " ```\n /merge\n   ```"},
    {"paths-and-comments", "/usr/bin/env\n/index.html\n// note\n/* note */\n/\nuse /merge\n> /merge", NULL},
    {"harmless-code-block", "```c\n/* x */\n```\n", NULL},
    {"indented-code", "a\n\n    /merge", NULL},
    {"empty", "", NULL},
};

static void test_text(const void *data)
{
    const char *const *row = data;
    g_autofree char *safe = quick_actions_disarm(row[1]);
    g_assert_cmpstr(safe, ==, row[2] ?: row[1]);
    check_disarmed(row[1]);
}

static void test_no_text_keeps_a_quick_action(void)
{
    static const char *const pieces[] = {"/",  "/merge", "/q", "approve", "\n", "\n", "\n",      "\r",     " ",  "   ",
                                         "\t", "```",    "`",  "~~~",     "> ", "- ", "<div>\n", "</div>", "\\", "é"};
    g_autoptr(GRand) random = g_rand_new_with_seed(24);
    unsigned armed = 0;
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 24); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        armed += has_quick_action(text->str);
        check_disarmed(text->str);
    }
    g_assert_cmpuint(armed, >, 500);
}

#define SHOP "https://a.test/lab/acme/web/shop"

static void test_links(void)
{
    static const struct {
        const char *text;
        ForgeLink link;
    } rows[] = {
        {"!7", {FORGE_LINK_NUMBER, .number = 7, .is_pull = true}},
        {"#7", {FORGE_LINK_NUMBER, .number = 7}},
        {"acme/web/shop!7", {FORGE_LINK_NUMBER, "acme/web/shop", .number = 7, .is_pull = true}},
        {"<" SHOP "/-/merge_requests/7/diffs#note_1>",
         {FORGE_LINK_NUMBER, "acme/web/shop", .number = 7, .is_pull = true}},
        {SHOP "/-/issues/7", {FORGE_LINK_ISSUE, "acme/web/shop", .number = 7}},
        {SHOP "/-/work_items/7", {FORGE_LINK_ISSUE, "acme/web/shop", .number = 7}},
        {SHOP "/-/jobs/70", {FORGE_LINK_JOB, "acme/web/shop", .number = 70}},
        {SHOP "/-/pipelines/71/failures", {FORGE_LINK_RUN, "acme/web/shop", .number = 71}},
        {SHOP "/-/commit/abcdef1", {FORGE_LINK_COMMIT, "acme/web/shop", .commit = "abcdef1"}},
        {SHOP "/-/blob/main/-/issues/7", {0}},
        {"https://a.test/acme/shop/-/issues/7", {0}},
    };
    g_autoptr(Forge) forge =
        forge_new(&(ForgeConfig){"gitlab", "https://a.test/lab", .token = "a-personal-token"}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const ForgeLink *wanted = &rows[i].link;
        g_auto(ForgeLink) link = {0};
        g_assert_cmpint(forge_parse_link(forge, rows[i].text, &link, NULL), ==, wanted->number || wanted->commit);
        g_assert_cmpstr(link.repo, ==, wanted->repo);
        g_assert_cmpstr(link.commit, ==, wanted->commit);
        g_assert_true(link.kind == wanted->kind && link.number == wanted->number && link.is_pull == wanted->is_pull);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *path = g_strconcat("/gitlab/quick-actions/", texts[i][0], NULL);
        g_test_add_data_func(path, texts[i], test_text);
    }
    g_test_add_func("/gitlab/quick-actions/no-text-keeps-one", test_no_text_keeps_a_quick_action);
    g_test_add_func("/gitlab/links", test_links);
    return g_test_run();
}
