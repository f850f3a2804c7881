/* What a forge lets Thimble's credential do in a repository. Every text in a result is untrusted. */
#pragma once
#include "git/forge/forge.h"

typedef enum {
    FORGE_RULE_SIGNATURES,
    FORGE_RULE_CREATION,
    FORGE_RULE_UPDATE,
    FORGE_RULE_PULL_REQUEST,
    FORGE_RULE_CHECKS,
    /* These have a pattern. */
    FORGE_RULE_BRANCH_NAME,
    FORGE_RULE_MESSAGE,
    FORGE_RULE_AUTHOR,
    FORGE_RULE_COMMITTER,
} ForgeRuleKind;

typedef struct {
    ForgeRuleKind kind;
    char *comparison; /* "starts_with", "ends_with", "contains" or "regex" */
    char *pattern;
    bool negate;
} ForgeRule;

bool forge_has_rulesets(const Forge *forge);

/* These two are only for a forge that has rulesets. The first gives an array of ForgeRule for a branch, which need not
 * exist. The second gives an account's SSH signing keys; `repo` only says whose token asks. */
GPtrArray *forge_branch_rules(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error);
GStrv forge_signing_keys(Forge *forge, ForgeRepo repo, const char *login, Wait wait, GError **error);

/* An App has no account, and so no key of its own that the forge could verify. */
bool forge_is_app(const Forge *forge);

/* Whether FORGE_WRITE_WORKFLOWS gives a token that can do more than that of FORGE_WRITE. Asks the forge. */
bool forge_has_workflows_token(Forge *forge, ForgeRepo repo, Wait wait);

/* Adds a GError to `problems` for each permission that the credential lacks. An App's are looked up. A personal token
 * does not say what it may do, so its reads are tried, those of CI on `commit` if that is not NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_check_permissions(Forge *forge, ForgeRepo repo, bool write, const char *commit, GPtrArray *problems,
                             Wait wait, GError **error);
