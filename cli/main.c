#include <openssl/crypto.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/output.h"
#include "cli/usage.h"

static bool asks_for_help(const char *word)
{
    return word && (g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help"));
}

static int explain_missing_command(char **words)
{
    if (words[0] && g_str_equal(words[0], "--version")) {
        puts("thimble " THIMBLE_VERSION);
        return EXIT_SUCCESS;
    }
    bool in_group = words[0] && !asks_for_help(words[0]);
    bool asked = asks_for_help(words[in_group]);
    if (usage_print_group(asked ? stdout : stderr, in_group ? words[0] : NULL) > 0)
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
    output_line(stderr, "thimble: there is no command '%s'. `thimble --help` lists them.", words[0]);
    return EXIT_USAGE;
}

static bool call_route(Cli *cli, const CliCommand *command, GError **error)
{
    if (command->prepare && !command->prepare(cli->args, error))
        return false;
    json_auto_t *result = cli_call(cli, command->route, cli->args, error);
    if (!result)
        return false;
    if (cli->json)
        output_json(result);
    else if (json_get_bool(cli->args, "preview", false))
        output_preview(result);
    else if (command->print)
        command->print(result);
    else
        output_rules_version(result);
    return true;
}

/* An export to a full disk must not look like a success. A pipe's reader may leave early, as `head` does. */
static bool check_output(GError **error)
{
    struct stat status;
    if ((fflush(stdout) == 0 && !ferror(stdout)) || (fstat(fileno(stdout), &status) == 0 && S_ISFIFO(status.st_mode)))
        return true;
    return fail(error, ERROR_FAILED,
                "the command was carried out, but its output could not be written" NEXT_STEP
                "Check that there is room where it goes.");
}

static int run(const CliCommand *command, json_t *args)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *environment = environment_load(json_get_text(args, "env_file", NULL), &error);
    g_autofree char *state_dir = environment_state_dir(environment);
    Cli cli = {
        .environment = environment, .state_dir = state_dir, .args = args, .json = json_get_bool(args, "json", false)};
    bool done = environment && (command->run ? command->run(&cli, &error) : call_route(&cli, command, &error)) &&
                check_output(&error);
    if (!done)
        output_error(error);
    cli_disconnect(&cli);
    return done ? cli.status : EXIT_FAILURE;
}

/* `thimble --env-file F serve` means the same as with the option after the command. */
static void move_leading_env_file(int count, char **words)
{
    int length =
        count > 2 && g_str_equal(words[0], "--env-file") ? 2 : count > 1 && g_str_has_prefix(words[0], "--env-file=");
    int used = 0;
    if (length == 0 || !usage_find(count - length, words + length, &used))
        return;
    char *option[] = {words[0], words[1]};
    memmove(words, words + length, (size_t)used * sizeof *words);
    memcpy(words + used, option, (size_t)length * sizeof *words);
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    /* At exit OpenSSL would free its locks under libnats's threads, which outlive their connection. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    /* The worker must be able to read what is installed for it; private things are given their modes explicitly. */
    umask(022);
    move_leading_env_file(argc - 1, argv + 1);
    int used = 0;
    const CliCommand *command = usage_find(argc - 1, argv + 1, &used);
    if (!command)
        return explain_missing_command(argv + 1);
    if (!command->is_daemon)
        log_set_quiet();

    g_autoptr(GError) error = NULL;
    json_auto_t *args = usage_parse(command, argc - 1 - used, argv + 1 + used, &error);
    if (args && !json_get_bool(args, "help", false))
        return run(command, args);
    if (error)
        output_line(stderr, "thimble: %s\n", error->message);
    usage_print_command(error ? stderr : stdout, command);
    return error ? EXIT_USAGE : EXIT_SUCCESS;
}
