#include <glib.h>
#include <string.h>

#include "bot/review/pulls/images.h"

#define FORGE "https://forge.test"
#define TEMPLATE "![ci](https://badges.test/ci.svg)\n<img src=\"https://badges.test/a\">\n[b]: https://badges.test/b\n"

/* Each row is the result, with ^ where the syntax is broken. */
static const char *const rows[] = {
    "!^[a](https://x.test/?secret)",
    "!!^[a](//x.test/a \"title\")",
    "[!^[a](HTTP:x.test)](" FORGE "/a)",
    "!^[a]( <https://x.test/a> )",
    "!^[a [b] `]`\nc](https://x.test)",
    "!^[a](h&#116;tps&colon;&sol;&sol;x.test)",
    "!^[a](" FORGE ".x.test/a) !^[a](" FORGE "@x.test/a)",
    "![a][1]\n\n> [1]^:\n> https://x.test/a",
    "<^img src=\"https://x.test\"> <^IMG/src=//x.test> <^img\n> src=https://x.test>",
    "<^img alt=\"|<^img src=//x.test>\"> <^img src='/\t/x.test'> <^img src=/\\x.test>",
    "<picture><^source srcset=\"" FORGE "/a 1x, https://x.test 2x\"></picture> <^video poster=//x.test>",
    "[^[https://x.test/secret.png]]",
    "!^[ci](https://badges.test/ci.svg?secret) [b]^: https://badges.te",
    TEMPLATE,
    "![a](" FORGE "/a/b.png?raw=true&a=b \"A\") ![a](docs/a.png) <img width=9 src='" FORGE "/a' />",
    "vec![1] #![allow(x)] vec![a[0]] [key: string]: number <images> [[ $a == http://b ]]",
    "vec![1] and [a link](https://x.test)",
};

static void test_only_outside_images_are_broken(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) parts = g_strsplit(rows[i], "^", -1);
        g_autofree char *text = g_strjoinv("", parts), *expected = g_strjoinv("\u200b", parts);
        g_autofree char *safe = images_defuse(text, FORGE, TEMPLATE), *again = images_defuse(safe, FORGE, TEMPLATE);
        g_assert_cmpstr(safe, ==, expected);
        g_assert_cmpstr(again, ==, expected);
    }
}

static void test_a_mask_makes_no_image(void)
{
    g_autofree char *text = g_strconcat("!ghp", "_", "Zk3vQ9xLm2Tb7Rw5Yc8Nd1Hs4Jf6Pg0Ua9Ve", "(https://x.test)", NULL);
    g_autofree char *safe = images_defuse(text, NULL, NULL);
    g_assert_null(strstr(safe, "Zk3v"));
    g_assert_null(strstr(safe, "!["));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pulls/images/only-outside-ones-are-broken", test_only_outside_images_are_broken);
    g_test_add_func("/pulls/images/a-mask-makes-no-image", test_a_mask_makes_no_image);
    return g_test_run();
}
