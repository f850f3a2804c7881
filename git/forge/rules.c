#include "git/forge/rules.h"

#include "base/error.h"
#include "git/forge/app.h"
#include "git/forge/driver.h"

static const struct {
    const char *name;
    const char *to_read, *to_write; /* the level that each kind of grant needs */
    const char *purpose;
} needs[] = {
    {"contents", "read", "write", "fetching and pushing"},
    {"pull_requests", "read", "write", "pull requests"},
    {"statuses", "read", "write", "receipts and CI results"},
    {"checks", "read", "read", "CI results"},
    {"actions", "read", "read", "CI logs"},
    {"issues", "read", "write", "issues, and mentions in them"},
};

bool forge_has_rulesets(const Forge *forge)
{
    return forge->driver->branch_rules != NULL;
}

bool forge_has_rules_for_base(const Forge *forge)
{
    return forge->driver->has_rules_for_base;
}

const char *forge_title(const Forge *forge)
{
    return forge->driver->title;
}

const char *forge_keys_page(const Forge *forge)
{
    return forge->driver->keys_page;
}

bool forge_describes_token(const Forge *forge)
{
    return forge->driver->check_rights != NULL;
}

bool forge_check_scopes(Forge *forge, bool write, Wait wait, GError **error)
{
    return !forge_describes_token(forge) || forge->driver->check_scopes(forge, write, wait, error);
}

bool forge_token_expiry(Forge *forge, int64_t *expires_s, Wait wait, GError **error)
{
    *expires_s = 0;
    return !forge_describes_token(forge) || forge->driver->token_expiry(forge, expires_s, wait, error);
}

GPtrArray *forge_branch_rules(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error)
{
    return forge->driver->branch_rules(forge, repo, branch, wait, error);
}

GStrv forge_signing_keys(Forge *forge, ForgeRepo repo, const char *login, Wait wait, GError **error)
{
    return forge->driver->signing_keys(forge, repo, login, wait, error);
}

bool forge_is_app(const Forge *forge)
{
    return forge->app != NULL;
}

bool forge_has_workflows_token(Forge *forge, ForgeRepo repo, Wait wait)
{
    json_auto_t *granted = forge->app ? forge_app_permissions(forge, repo, wait, NULL) : NULL;
    return forge_app_permits(granted, "workflows", "write");
}

static bool check_app(Forge *forge, ForgeRepo repo, bool write, GPtrArray *problems, Wait wait, GError **error)
{
    json_auto_t *granted = forge_app_permissions(forge, repo, wait, error);
    g_autoptr(GString) missing = g_string_new(NULL);
    for (size_t i = 0; granted && i < G_N_ELEMENTS(needs); i++) {
        const char *level = write ? needs[i].to_write : needs[i].to_read;
        if (!forge_app_permits(granted, needs[i].name, level))
            g_string_append_printf(missing, "%s\"%s: %s\" (for %s)", missing->len ? ", " : "", needs[i].name, level,
                                   needs[i].purpose);
    }
    if (missing->len == 0)
        return granted != NULL;
    GError *problem = NULL;
    fail(&problem, ERROR_PERMISSION_DENIED,
         "the GitHub App lacks %s" NEXT_STEP
         "Add that to the App's permissions, under %s/settings/apps; the repository's owner then accepts.",
         missing->str, forge->url);
    g_ptr_array_add(problems, problem);
    return true;
}

/* A repository that has switched a feature off answers 404, which no permission would change. */
static bool note_refusal(const Forge *forge, GError **cause, const char *needed, GPtrArray *problems, GError **error)
{
    if (error_is(*cause, ERROR_NOT_FOUND))
        g_clear_error(cause);
    if (!error_is(*cause, ERROR_PERMISSION_DENIED))
        return !*cause || fail_take(error, cause);
    fail_next_step(cause, "Give the token access to %s, at %s%s; docs/forges.md lists what it needs.", needed,
                   forge->url, forge->driver->token_page);
    g_ptr_array_add(problems, g_steal_pointer(cause));
    return true;
}

static bool check_token(Forge *forge, ForgeRepo repo, const char *commit, GPtrArray *problems, Wait wait,
                        GError **error)
{
    g_autoptr(GError) of_pulls = NULL, of_issues = NULL, of_checks = NULL, unreadable = NULL;
    g_autoptr(ForgeOpenedPull) pull = NULL;
    forge->driver->find_pull(forge, repo, "none", &pull, wait, &of_pulls);
    g_autoptr(GPtrArray) issues = forge_issues(forge, repo, "open", 1, wait, &of_issues);
    g_autoptr(GPtrArray) checks = commit ? forge_checks(forge, repo, commit, &unreadable, wait, &of_checks) : NULL;
    return note_refusal(forge, &of_pulls, "pull requests", problems, error) &&
           note_refusal(forge, &of_issues, "issues", problems, error) &&
           note_refusal(forge, of_checks ? &of_checks : &unreadable, "commit statuses and Actions", problems, error);
}

bool forge_check_permissions(Forge *forge, ForgeRepo repo, bool write, const char *commit, GPtrArray *problems,
                             Wait wait, GError **error)
{
    if (forge_describes_token(forge))
        return forge->driver->check_rights(forge, repo, write, problems, wait, error);
    return forge->app ? check_app(forge, repo, write, problems, wait, error)
                      : check_token(forge, repo, commit, problems, wait, error);
}
