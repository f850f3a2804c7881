#include "bot/agent/commands.h"

typedef struct {
    const char *text;
    const char *name; /* NULL for plain words, "" for a command that does not exist */
    const char *argument;
} Parsed;

static const Parsed parsed[] = {
    {"stop", "stop", ""},
    {"  Stop! ", "stop", ""},
    {"!status", "status", ""},
    {"stop the server from crashing", NULL, NULL},
    {"run the tests", NULL, NULL},
    {"!!! urgent", NULL, NULL},
    {"!important: read this", NULL, NULL},
    {"!dance now", "", "now"},
    {"!run ls -la", "run", "ls -la"},
    {"!RUN\u00a0ls", "run", "ls"},
    {"!run `ls -la`", "run", "ls -la"},
    {"`!run ls -la`", "run", "ls -la"},
    {"!run ```ls\npwd```", "run", "ls\npwd"},
    {"!run\n```bash\nls\npwd\n```", "run", "ls\npwd"},
    {"```\n!run echo `date`\n```", "run", "echo `date`"},
    {"!run `which ls` -l `pwd`", "run", "`which ls` -l `pwd`"},
    {"!run .", "run", "."},
};

static void test_parse(void)
{
    for (const Parsed *row = parsed; row < parsed + G_N_ELEMENTS(parsed); row++) {
        const DirectCommand *command = NULL;
        g_autofree char *argument = NULL;
        bool meant = command_parse(row->text, &command, &argument);
        g_test_message("%s", row->text);
        g_assert_cmpstr(command ? command->name : meant ? "" : NULL, ==, row->name);
        g_assert_cmpstr(argument, ==, row->argument);
    }
}

static void test_straighten(void)
{
    static const char *const rows[][2] = {
        {"echo “a b” ‘c’", "echo \"a b\" 'c'"},
        {"ls —all a — b", "ls --all a — b"},
        {"echo 'it’s' \"“kept”\"", "echo 'it’s' \"“kept”\""},
        {"a\u00a0b", "a b"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *straight = command_straighten(rows[i][0]);
        g_assert_cmpstr(straight, ==, rows[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/commands/read-as-people-type-them", test_parse);
    g_test_add_func("/commands/undo-what-chat-clients-do", test_straighten);
    return g_test_run();
}
