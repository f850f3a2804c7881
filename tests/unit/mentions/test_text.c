#include <string.h>

#include "bot/triggers/mentions/text.h"

#define LOGIN "acme-helper[bot]"
#define SAME "same"
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *name, *markdown;
    const char *request; /* SAME if it is the whole text */
} Case;

static const Case cases[] = {
    {"first", "@thimble fix it", "fix it"},
    {"any-case-and-crlf", "\r\n@Thimble, fix it\r\n", "fix it"},
    {"alone", "@thimble", SAME},
    {"in-a-sentence", "Could (@thimble) look?", SAME},
    {"before-a-full-stop", "Over to **@thimble**.", SAME},
    {"own-login", "@acme-helper: stop", "stop"},
    {"own-login-whole", "@acme-helper[bot] stop", "stop"},
    {"approval", "@thimble Approve `ABC1234`.", "!approve abc1234"},
    {"approval-with-doubts", "@thimble approve abc1234 only if it passes", "approve abc1234 only if it passes"},
    {"after-a-quotation", "> earlier\n\n@thimble why?", SAME},
    {"after-a-fence", "```\r\ncode\r\n```\r\n@thimble why?", SAME},
    {"after-a-span", "`a` @thimble `b`", SAME},
    {"after-a-lone-backtick", "a ` b\n\n@thimble `c`", SAME},
    {"in-a-nested-list", "- one\n\n    - @thimble two", SAME},
    {"indented-in-a-paragraph", "one\n    @thimble two", SAME},
    {"another-account", "@thimble-two @thimbles @thimble_x @acme-helper2", NULL},
    {"package-and-addresses", "@thimble/core me@thimble.dev @thimble.dev https://x.test/@thimble", NULL},
    {"quoted", "  > @thimble fix it\n- > @thimble", NULL},
    {"span", "Say `@thimble fix it` or ``a ` @thimble``", NULL},
    {"span-over-lines", "Say `a\n@thimble`", NULL},
    {"fence", "````sh\n```\n@thimble\n````", NULL},
    {"fence-in-a-list", "1. ~~~\n   @thimble\n   ~~~", NULL},
    {"unclosed-fence", "```\n\n@thimble", NULL},
    {"indented-code", "Try:\n\n    a\n\t@thimble", NULL},
    {"html", "<!--\n\n@thimble --> <CODE>@thimble</code> <blockquote>\n@thimble", NULL},
    {"escaped", "\\@thimble", NULL},
};

static void test_request(const void *data)
{
    const Case *row = data;
    g_autofree char *request = mention_request(row->markdown, LOGIN);
    g_assert_cmpstr(request, ==, g_strcmp0(row->request, SAME) == 0 ? row->markdown : row->request);
}

static void test_nothing_in_a_fence_or_a_quotation_counts(void)
{
    static const char *const pieces[] = {"@thimble", " ",  "\n",   "`",    "```", "~~~",
                                         "> ",       "- ", "    ", "<!--", "é",   "\\"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < 12; i++)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *fence = g_strnfill(40, '`');
        g_autofree char *fenced = g_strjoin("\n", fence, text->str, fence, NULL);
        g_string_replace(g_string_prepend(text, "> "), "\n", "\n> ", 0);
        g_assert_null(mention_request(fenced, LOGIN));
        g_assert_null(mention_request(text->str, LOGIN));
        g_autofree char *after = g_strjoin("\n\n", fenced, text->str, "@thimble go", NULL);
        g_autofree char *request = mention_request(after, LOGIN);
        g_assert_cmpstr(request, ==, after);
    }
}

static void test_what_was_said_only_elsewhere_is_left_out(void)
{
    static const char *const rows[][2] = {
        {"As asked: THE CLIENT, Initech, is about to leave us. Done.", "As asked: " MENTION_LEFT_OUT ". Done."},
        {"It is for Projekt Käfer.", "It is for " MENTION_LEFT_OUT "."},
        {"I made the checkout button green, yes.", "I made the checkout button green, yes."},
        {"The client is fixed.", "The client is fixed."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *kept = mention_leave_out(rows[i][0],
                                                  LIST("hurry, the client Initech is about to leave us",
                                                       "projekt KÄFER", "yes", "", "made the checkout button green"),
                                                  LIST("Have you made the checkout button green?"));
        g_assert_cmpstr(kept, ==, rows[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/mentions/request/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_request);
    }
    g_test_add_func("/mentions/nothing-in-a-fence-or-a-quotation-counts",
                    test_nothing_in_a_fence_or_a_quotation_counts);
    g_test_add_func("/mentions/what-was-said-only-elsewhere-is-left-out",
                    test_what_was_said_only_elsewhere_is_left_out);
    return g_test_run();
}
