#include <string.h>

#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_grants(const json_t *grants)
{
    output_table(grants, "repo write agent url", "Nothing is granted yet. Use `thimble grant add OWNER/NAME`.");
}

/* The service's working directory differs from this command's. */
static bool make_path_absolute(json_t *args, GError **error G_GNUC_UNUSED)
{
    const char *url = json_get_text(args, "url", NULL);
    g_autofree char *path = url && !strchr(url, ':') ? g_canonicalize_filename(url, NULL) : NULL;
    if (path)
        json_object_set_new(args, "url", json_text(path));
    return true;
}

static void print_granted(const json_t *grant)
{
    output_line(stdout, "The agent %s may now %s %s.", json_get_text(grant, "agent", ""),
                json_get_bool(grant, "read_only", false) ? "read" : "read, and push its own branches to,",
                json_get_text(grant, "repo", ""));
    if (json_get_bool(grant, "needs_channel", false))
        output_line(
            stdout,
            "In Slack, a grant holds only in the agent's channels. Name them: `thimble agent set %s --channels IDS`.",
            json_get_text(grant, "agent", ""));
    const json_t *problems = json_object_get(grant, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++)
        output_line(stdout, "\nWarning: %s.\n%s", json_get_text(json_array_get(problems, i), "reason", ""),
                    json_get_text(json_array_get(problems, i), "next", ""));
}

static void print_key(const json_t *result)
{
    output_line(stdout, "%s", json_get_text(result, "key", ""));
}

const CliCommand grant_commands[] = {
    {"grant add", OPERANDS({"repo", OPERAND_REQUIRED, "OWNER/NAME"}), "grant a repository, or all of OWNER/*",
     OPTIONS({"url", OPTION_TEXT, "GIT_URL", "an https URL or a local bare repository; needs no forge"},
             {"read-only", OPTION_FLAG, NULL, "allow no pushes"},
             {"agent", OPTION_TEXT, "NAME", "to this agent, not the default one"}),
     .route = "grant.add", .writes_rules = true, .prepare = make_path_absolute, .print = print_granted},
    {"grant remove", OPERANDS({"repo", OPERAND_REQUIRED, "OWNER/NAME"}), "revoke a grant, stopping work on it at once",
     OPTIONS({"agent", OPTION_TEXT, "NAME", "from this agent only"},
             {"with-access", OPTION_FLAG, NULL, "even if a grant of the whole owner then gives more"}),
     .route = "grant.remove", .writes_rules = true},
    {"grant list", .summary = "list the grants",
     .options = OPTIONS({"agent", OPTION_TEXT, "NAME", "of this agent only"}), .route = "grant.list",
     .print = print_grants},
    {"signing-key", .summary = "print the public key with which commits are signed",
     .options = OPTIONS({"replace", OPTION_FLAG, NULL, "first replace it with a new one"}), .route = "signing.key",
     .print = print_key},
    {"repo recipe",
     OPERANDS({"repo", OPERAND_REQUIRED, "OWNER/NAME"}, {"step", OPERAND_OPTIONAL, "STEP"},
              {"command", OPERAND_OPTIONAL, "COMMAND"}),
     "show the recipe; override setup, start, check, dev or screenshot; or undo that",
     OPTIONS({"prove", OPTION_FLAG, NULL, "first run it in a clean workspace; exit with 1 unless it passes"}),
     .run = recipe_command, .writes_rules = true},
    {"repo variable",
     OPERANDS({"repo", OPERAND_REQUIRED, "OWNER/NAME"}, {"name", OPERAND_REQUIRED, "NAME"},
              {"value", OPERAND_OPTIONAL, "VALUE"}),
     "set or remove a test-only variable", .route = "repo.variable", .writes_rules = true},
    {"repo excuse", OPERANDS({"repo", OPERAND_REQUIRED, "OWNER/NAME"}, {"test", OPERAND_REQUIRED, "TEST"}),
     "mark a test that cannot pass in a workspace, so that receipts can pass without it",
     OPTIONS({"remove", OPTION_FLAG, NULL, "take the mark away"}), .route = "repo.excuse", .writes_rules = true},
    {"repo default", OPERANDS({"channel", OPERAND_REQUIRED, "CHANNEL"}, {"repo", OPERAND_OPTIONAL, "OWNER/NAME"}),
     "set or remove a channel's default repository", .route = "repo.default", .writes_rules = true},
    {0},
};
