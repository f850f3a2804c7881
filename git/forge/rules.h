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
    FORGE_RULE_PROTECTED, /* the pattern of names that keeps Thimble's account from pushing the branch */
} ForgeRuleKind;

typedef struct {
    ForgeRuleKind kind;
    char *comparison; /* "starts_with", "ends_with", "contains" or "regex" */
    char *pattern;
    bool negate;
    bool is_push_rule; /* which, unlike a ruleset, nobody can bypass */
} ForgeRule;

bool forge_has_rulesets(const Forge *forge);

/* Whether a pull request's base may want signatures that the rules of its head do not show. */
bool forge_has_rules_for_base(const Forge *forge);

/* "GitHub", and the path at which a person adds a signing key there. */
const char *forge_title(const Forge *forge);
const char *forge_keys_page(const Forge *forge);

/* Whether the forge says what the token may do, so that forge_check_permissions can explain a refusal of git's. */
bool forge_describes_token(const Forge *forge);

/* Fails if the forge says that the token lacks a scope for such grants. */
G_GNUC_WARN_UNUSED_RESULT bool forge_check_scopes(Forge *forge, bool write, Wait wait, GError **error);

/* Sets `*expires_s` to 0 if the token does not expire, or the forge does not say. It asks only once. */
G_GNUC_WARN_UNUSED_RESULT bool forge_token_expiry(Forge *forge, int64_t *expires_s, Wait wait, GError **error);

/* These two are only for a forge that has rulesets. The first gives an array of ForgeRule for a branch, which need not
 * exist. The second gives an account's SSH signing keys; `repo` only says whose token asks. */
GPtrArray *forge_branch_rules(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error);
GStrv forge_signing_keys(Forge *forge, ForgeRepo repo, const char *login, Wait wait, GError **error);

/* An App has no account, and so no key of its own that the forge could verify. */
bool forge_is_app(const Forge *forge);

/* Whether FORGE_WRITE_WORKFLOWS gives a token that can do more than that of FORGE_WRITE. Asks the forge. */
bool forge_has_workflows_token(Forge *forge, ForgeRepo repo, Wait wait);

/* Adds a GError to `problems` for each permission that the credential lacks. An App's are looked up. Where a token
 * does not say what it may do, its reads are tried, those of CI on `commit` if that is not NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_check_permissions(Forge *forge, ForgeRepo repo, bool write, const char *commit, GPtrArray *problems,
                             Wait wait, GError **error);
