/* Slack's markup, and the layout blocks of a message when the input is JSON. */
#include "bot/chat/slack/extras.h"
#include "bot/chat/slack/markup.h"
#include "tests/fuzz/fuzz.h"

static char *name_of(void *data G_GNUC_UNUSED, const char *user)
{
    return g_str_has_prefix(user, "U1") ? g_strdup("Zoë") : NULL;
}

static const MarkupNames names = {.bot_user = "UBOT", .name_of = name_of};

/* Whatever a person types comes back as typed once Slack has escaped it, and calls on nobody. */
static void assert_typed_text_survives(const char *text)
{
    g_autoptr(GString) typed = g_string_new(text);
    g_string_replace(typed, "\u00A0", " ", 0);
    g_autoptr(GString) sent = g_string_new(text);
    g_string_replace(sent, "&", "&amp;", 0);
    g_string_replace(sent, "<", "&lt;", 0);
    g_string_replace(sent, ">", "&gt;", 0);
    g_autofree char *read = markup_read(sent->str, &names);
    g_assert_cmpstr(read, ==, g_strstrip(typed->str));
    g_assert_false(markup_mentions(sent->str, "UBOT") || markup_mentions_others(sent->str, "UBOT"));
}

static void assert_readable(const char *markup)
{
    g_autofree char *read = markup_read(markup, &names);
    assert_utf8(read);
    g_assert_cmpuint(strlen(read), <=, 2 * strlen(markup));
    if (markup_mentions(markup, "U1"))
        g_assert_true(markup_mentions_others(markup, "UBOT"));
    if (strstr(markup, "<@UBOT>"))
        g_assert_true(markup_mentions(markup, "UBOT"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    assert_readable(text);
    assert_typed_text_survives(text);
    json_auto_t *message = json_parse(text, strlen(text), NULL);
    g_autofree char *extras = extras_markup(message);
    assert_readable(extras);
    return 0;
}
