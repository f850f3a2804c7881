#include "base/text.h"

static void assert_text(char *actual, const char *expected)
{
    g_assert_cmpstr(actual, ==, expected);
    g_free(actual);
}

static void test_bad_bytes_are_replaced(void)
{
    assert_text(text_from_bytes("a\xff\0b", 4), "a\uFFFD\uFFFDb");
}

static void test_cuts_fall_between_characters(void)
{
    assert_text(text_clip("ééééé", 8), "éé…");
    assert_text(text_clip("short", 5), "short");
    assert_text(text_head_tail("éééééééééé", 6), "é\n[… 14 bytes left out …]\néé");
}

static void test_one_line_drops_control_characters(void)
{
    assert_text(text_one_line("  a\r\n\tb\x1b c\n", 80), "a b c");
}

static void test_code_block_outfences_its_text(void)
{
    assert_text(text_code_block("a\n```\nb\n"), "````\na\n```\nb\n````");
}

static void test_sizes_and_durations(void)
{
    assert_text(text_size(1536), "1.5 KiB");
    assert_text(text_size(50 << 20), "50 MiB");
    assert_text(text_duration(200), "3 min 20 s");
    assert_text(text_duration(7200), "2 h");
}

static void test_replacing_does_not_look_at_its_own_work(void)
{
    GString *text = g_string_new("&a&&");
    text_replace(text, "&", "&amp;");
    text_replace(text, "a&", "");
    text_replace(text, "absent", "x");
    assert_text(g_string_free(text, FALSE), "&amp;amp;&amp;");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/bad-bytes-are-replaced", test_bad_bytes_are_replaced);
    g_test_add_func("/text/cuts-fall-between-characters", test_cuts_fall_between_characters);
    g_test_add_func("/text/one-line-drops-control-characters", test_one_line_drops_control_characters);
    g_test_add_func("/text/code-block-outfences-its-text", test_code_block_outfences_its_text);
    g_test_add_func("/text/sizes-and-durations", test_sizes_and_durations);
    g_test_add_func("/text/replacing-does-not-look-at-its-own-work", test_replacing_does_not_look_at_its_own_work);
    return g_test_run();
}
