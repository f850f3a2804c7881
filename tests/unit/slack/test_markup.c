#include "bot/chat/slack/extras.h"
#include "bot/chat/slack/markup.h"

#include <string.h>

#include "base/json.h"

static const struct Row {
    const char *name, *markup, *typed;
} rows[] = {
    {"/markup/leading-mention", "<@U0BOT> fix it", "fix it"},
    {"/markup/mention-with-colon", "<@U0BOT|thimble>:\u00A0stop", "stop"},
    {"/markup/mention-in-the-middle", "hey <@U0BOT> fix it <@U0BOT>", "hey fix it"},
    {"/markup/other-people", "ask <@U02> or <@U0BOT2>", "ask @Bob or @U0BOT2"},
    {"/markup/entities-decode-once", "a &amp;&amp; b &gt; c &amp;lt;", "a && b > c &lt;"},
    {"/markup/typed-token-stays-text", "&lt;@U0BOT&gt; &lt;!here&gt;", "<@U0BOT> <!here>"},
    {"/markup/bare-link", "<https://x.test/?a=1&amp;b=2>", "https://x.test/?a=1&b=2"},
    {"/markup/file-name-taken-for-a-domain", "python <http://setup.py|setup.py>", "python setup.py"},
    {"/markup/remote-taken-for-an-address", "<mailto:git@x.test|git@x.test>:a/b.git", "git@x.test:a/b.git"},
    {"/markup/pasted-link", "<https://x.test/a|x.test/a> <https://x.test/a/b|x.test/…/b>",
     "https://x.test/a https://x.test/a/b"},
    {"/markup/labelled-link", "see <https://x.test/1|the issue>", "see the issue (https://x.test/1)"},
    {"/markup/channels-and-groups", "<#C01|dev> <#C02|> <!here|here> <!subteam^S01|@ops>", "#dev #C02 @here @ops"},
    {"/markup/date", "<!date^1790000000^{date}|21 September>", "21 September"},
    {"/markup/unfinished-tokens", "a < b <> <@U02", "a < b <> <@U02"},
};

static char *name_of(void *data G_GNUC_UNUSED, const char *user)
{
    return g_str_equal(user, "U02") ? g_strdup("Bob") : NULL;
}

static const MarkupNames names = {.bot_user = "U0BOT", .name_of = name_of};

static void test_row(const void *data)
{
    const struct Row *row = data;
    g_autofree char *typed = markup_read(row->markup, &names);
    g_assert_cmpstr(typed, ==, row->typed);
}

static void test_mentions(void)
{
    g_assert_true(markup_mentions("hi <@U02> <@U0BOT|thimble>", "U0BOT"));
    g_assert_false(markup_mentions("<@U0BOT2> &lt;@U0BOT&gt; <@", "U0BOT"));
    g_assert_true(markup_mentions_others("<!here> look", "U0BOT"));
    g_assert_true(markup_mentions_others("<@U0BOT> <@U02>", "U0BOT"));
    g_assert_false(markup_mentions_others("<@U0BOT> <https://x.test> <!date^1^{date}|now> <", "U0BOT"));
}

static void test_tables(void)
{
    static const char *const cells[][2] = {
        {"{'type': 'raw_text', 'text': '<@U1> a|b\\nc &amp;'}", "<@U1> a\\|b c &amp;"},
        {"{'type': 'raw_number', 'value': 12.1}", "12.1"},
        {"{'type': 'raw_number', 'value': 1200, 'text': '1,200'}", "1,200"},
        {"null", ""},
        {"{'type': 'rich_text', 'elements': [{'elements': [{'text': 'see '}, {'url': 'https://x.test/?a&b', 'text': "
         "'it'}]},"
         " {'elements': [{'type': 'link', 'url': 'https://y.test'}, {'name': 'tada'}, {'user_id': 'U1'}]}]}",
         "see it (https://x.test/?a&b) https://y.test:tada:@U1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        g_autofree char *text = g_strdup_printf("{'blocks': [{'type': 'table', 'rows': [[%s]]}]}", cells[i][0]);
        json_auto_t *message = json_parse(g_strdelimit(text, "'", '"'), strlen(text), NULL);
        g_autofree char *extras = extras_markup(message);
        g_autofree char *typed = markup_read(extras, &(MarkupNames){.bot_user = "U0BOT"});
        g_autofree char *expected = g_strdup_printf("[Table]\n| %s |", cells[i][1]);
        g_assert_cmpstr(typed, ==, expected);
    }
}

static void test_extras(void)
{
    const char *text =
        "{\"blocks\": [{\"type\": \"rich_text\", \"elements\": [{\"text\": \"repeated\"}]},"
        " {\"type\": \"section\", \"text\": {\"text\": \"Alert\"}, \"fields\": [{\"text\": \"prod\"}]}],"
        " \"attachments\": [{\"title\": \"TypeError\", \"fallback\": \"unused\"}, {\"fallback\": \"old\"}]}";
    json_auto_t *message = json_parse(text, strlen(text), NULL);
    g_autofree char *extras = extras_markup(message);
    g_assert_cmpstr(extras, ==, "Alert\nprod\nTypeError\nold");
}

static void test_escaped_text_reads_back(void)
{
    static const char *const pieces[] = {"&", "<", ">", "amp;", "lt;", "@U0BOT", "|", " ", "\n", "é", "!", "#", "^"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 16); i > 0; i--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *from_nonsense = markup_read(text->str, &names);
        g_assert_true(g_utf8_validate(from_nonsense, -1, NULL));

        g_autofree char *typed = g_strstrip(g_strdup(text->str));
        g_string_replace(text, "&", "&amp;", 0);
        g_string_replace(text, "<", "&lt;", 0);
        g_string_replace(text, ">", "&gt;", 0);
        g_autofree char *read = markup_read(text->str, &names);
        g_assert_cmpstr(read, ==, typed);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    g_test_add_func("/markup/mentions", test_mentions);
    g_test_add_func("/markup/tables", test_tables);
    g_test_add_func("/markup/extras", test_extras);
    g_test_add_func("/markup/escaped-text-reads-back", test_escaped_text_reads_back);
    return g_test_run();
}
