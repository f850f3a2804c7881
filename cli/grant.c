#include <string.h>

#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_grants(const json_t *grants)
{
    output_table(grants, "repo write agent url", "Nothing is granted yet. Use `thimble grant add OWNER/NAME`.");
}

/* The service has another working folder than we do. */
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
}

const CliCommand grant_commands[] = {
    {"grant add", "OWNER/NAME", "grant a repository, or all of OWNER/*",
     OPTIONS({"url", "GIT_URL", "an https URL or a local bare repository; needs no forge"},
             {"read-only", NULL, "allow no pushes"}, {"agent", "NAME", "to this agent, not the default one"}),
     .route = "grant.add", .prepare = make_path_absolute, .print = print_granted},
    {"grant remove", "OWNER/NAME", "revoke a grant, stopping work on it at once",
     OPTIONS({"agent", "NAME", "from this agent only"}), .route = "grant.remove"},
    {"grant list", .summary = "list the grants", .options = OPTIONS({"agent", "NAME", "of this agent only"}),
     .route = "grant.list", .print = print_grants},
    {"repo recipe", "OWNER/NAME STEP [COMMAND]", "override setup, start, check, dev or screenshot; or undo that",
     .route = "repo.recipe"},
    {"repo variable", "OWNER/NAME NAME [VALUE]", "set or remove a test-only variable", .route = "repo.variable"},
    {"repo default", "CHANNEL [OWNER/NAME]", "set or remove a channel's default repository", .route = "repo.default"},
    {0},
};
