/* The model's Markdown on its way to Slack: no mention stays live, each part fits, and no word is lost. */
#include "bot/chat/slack/markdown.h"
#include "tests/fuzz/fuzz.h"

static char *without_joiners(const char *text)
{
    GString *plain = g_string_new(text);
    g_string_replace(plain, "\u2060", "", 0);
    return g_string_free(plain, FALSE);
}

static void assert_defused(const char *text, const char *safe)
{
    g_assert_true(!strstr(safe, "<@") && !strstr(safe, "<!here>") && !strstr(safe, "<!channel|"));
    g_assert_true(!strstr(safe, "<!subteam") && !strstr(safe, "@everyone ") && !strstr(safe, "![](http"));
    g_autofree char *before = without_joiners(text);
    g_autofree char *after = without_joiners(safe);
    g_assert_cmpstr(after, ==, before);
}

/* Moves past as much of the text as the part shows, in order. The fences that a cut adds are skipped. */
static const char *skip_shown(const char *text, const char *part)
{
    for (;; part++) {
        while (g_ascii_isspace(*text))
            text++;
        if (!*part)
            return text;
        text += *text == *part;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    g_autofree char *safe = markdown_defuse(text);
    assert_defused(text, safe);

    size_t limit = fuzz_choose(data, size, 256, 400);
    g_auto(GStrv) parts = markdown_split(safe, limit);
    const char *rest = skip_shown(safe, "");
    for (char **part = parts; *part; part++) {
        assert_utf8(*part);
        g_assert_true(**part && strlen(*part) <= limit);
        rest = skip_shown(rest, *part);
    }
    g_assert_cmpstr(rest, ==, "");
    return 0;
}
