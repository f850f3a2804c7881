/* What a forge must provide. Each has one ForgeDriver in a file of its own, and a row in forge.c. An operation has the
 * contract of the forge_ function with its name, in one of the headers below or in forge.h. */
#pragma once
#include "git/forge/branches.h"
#include "git/forge/checks.h"
#include "git/forge/client.h"
#include "git/forge/pictures.h"
#include "git/forge/pulls.h"
#include "git/forge/remarks.h"
#include "git/forge/review.h"
#include "git/forge/rules.h"

#define FORGE_NUMBER_PATTERN "([1-9][0-9]{0,17})"

/* A pattern for what follows the forge's address in a link. Group 1 is the repository, group 2 the number or commit. */
typedef struct {
    const char *pattern;
    ForgeLinkKind kind;
    bool is_pull;
} ForgeLinkForm;

struct ForgeDriver {
    const char *name;                        /* the value of THIMBLE_FORGE */
    const char *title;                       /* as people write it */
    const char *public_url, *public_api_url; /* the defaults; NULL if there is no public server */
    const char *api_path;                    /* where a self-hosted server has its API */
    const char *token_page;                  /* the path at which a person makes a token */
    const char *keys_page;                   /* optional: that at which they add a signing key */
    const char *rights_advice;               /* optional: the next step after a 403 */
    const char *name_pattern;                /* of a repository's full name, with no capturing group */
    const char *draft_prefix;                /* a title that starts with it marks a draft; or NULL */
    const ForgeLinkForm *links;              /* the first match wins; ends with a NULL pattern */
    const char *const *template_paths;
    bool has_apps;                              /* manifest.h can create one */
    bool has_merge_requests, has_nested_groups; /* as in Dialect */

    /* HTTP, for client.c and read.c. */
    const char *authorization;                                  /* the header, up to the credential */
    const char *accept, *version_header;                        /* whole headers; the second may be NULL */
    const char *limit_header, *remaining_header, *reset_header; /* of the rate limit */
    const char *page_size_parameter;
    size_t page_size;
    bool omits_next_link; /* a page may have a successor that no Link header announces */
    int update_lag_s;     /* a comment this soon after a change leaves `updated_at` alone, and only alters a count */
    char *(*describe_failure)(const json_t *body);
    char *(*stored_text)(const char *text); /* optional: every string in every request's body passes through it */

    /* Set-up and credentials. */
    char *(*default_api_url)(const Forge *forge);
    bool (*set_credential)(Forge *forge, const ForgeConfig *config, GError **error);
    void (*clear)(Forge *forge); /* optional: frees what set_credential made, other than the token */
    ForgeReply *(*send)(Forge *forge, const ForgeRequest *request, ForgeScope scope, Wait wait, GError **error);
    bool (*fail_credential)(const Forge *forge, const char *message, GError **error);
    Secret *(*git_token)(Forge *forge, ForgeRepo repo, ForgeAccess access, bool fresh, Wait wait, GError **error);
    /* Sets `*cacheable` unless asking again may give a better answer. */
    json_t *(*identity)(Forge *forge, bool *cacheable, Wait wait, GError **error);
    ForgeRepository *(*repository)(Forge *forge, ForgeRepo repo, Wait wait, GError **error);

    /* Optional, for a forge that says what its token may do. The last then serves forge_check_permissions. */
    bool (*token_expiry)(Forge *forge, int64_t *expires_s, Wait wait, GError **error);
    bool (*check_scopes)(Forge *forge, bool write, Wait wait, GError **error);
    bool (*check_rights)(Forge *forge, ForgeRepo repo, bool write, GPtrArray *problems, Wait wait, GError **error);

    /* Optional, for a forge that has rulesets or push rules. */
    bool has_rules_for_base; /* a branch may be asked for signatures though others are not */
    GPtrArray *(*branch_rules)(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error);
    GStrv (*signing_keys)(Forge *forge, ForgeRepo repo, const char *login, Wait wait, GError **error);

    /* Branches. */
    ForgeBranch *(*branch)(Forge *forge, ForgeRepo repo, const char *name, Wait wait, GError **error);
    GPtrArray *(*branches)(Forge *forge, ForgeRepo repo, Wait wait, GError **error);
    GPtrArray *(*branch_pulls)(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error);

    /* Pull requests. The first two give forge_open_pull's result; `*found` stays NULL if none is open. */
    bool (*find_pull)(Forge *forge, ForgeRepo repo, const char *branch, ForgeOpenedPull **found, Wait wait,
                      GError **error);
    ForgeOpenedPull *(*create_pull)(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error);
    /* Fails with ERROR_NOT_FOUND if the repository has lost its name; forge_pull then tries the new one. */
    ForgePullRequest *(*pull)(ForgeItem item, Wait wait, GError **error);
    bool (*set_pull_body)(ForgeItem item, const char *body, Wait wait, GError **error);
    bool (*set_pull_title)(ForgeItem item, const char *title, Wait wait, GError **error); /* with any draft mark */
    bool (*request_review)(ForgeItem item, const char *reviewer, Wait wait, GError **error);
    bool (*mark_ready)(ForgeItem item, const ForgePullRequest *pull, Wait wait, GError **error);
    GPtrArray *(*pull_files)(ForgeItem item, Wait wait, GError **error);
    GPtrArray *(*reviews)(ForgeItem item, Wait wait, GError **error);
    GPtrArray *(*review_comments)(ForgeItem item, const ForgeReview *review, Wait wait, GError **error);
    bool (*reviewer_may_write)(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error);
    bool (*post_review)(ForgeItem item, const ForgePullRequest *pull, const ForgeNewReview *review, Wait wait,
                        GError **error);
    char *(*pull_template)(Forge *forge, ForgeRepo repo, Wait wait, GError **error); /* optional */
    bool (*set_pictures)(ForgeItem item, ForgePictures *pictures, Wait wait, GError **error);

    /* Issues and comments. */
    ForgeIssue *(*issue)(ForgeItem item, Wait wait, GError **error);
    GPtrArray *(*issues)(Forge *forge, ForgeRepo repo, const char *state, size_t count, Wait wait, GError **error);
    GPtrArray *(*comments)(ForgeItem item, bool is_pull, Wait wait, GError **error);
    bool (*add_comment)(ForgeItem item, const char *body, Wait wait, GError **error);
    GPtrArray *(*activity)(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error);
    GPtrArray *(*remarks)(ForgeItem item, bool is_pull, Wait wait, GError **error);
    bool (*answer)(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error);
    bool (*may_write)(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error);

    /* CI. */
    GPtrArray *(*checks)(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait,
                         GError **error);
    /* Optional: without it, `checks` serves. */
    GPtrArray *(*pull_checks)(ForgeItem item, const char *commit, GError **unreadable, Wait wait, GError **error);
    GPtrArray *(*run_checks)(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error);
    char *(*check_log)(Forge *forge, ForgeRepo repo, const ForgeCheck *check, Wait wait, GError **error);
    bool (*set_status)(Forge *forge, ForgeRepo repo, const ForgeStatus *status, Wait wait, GError **error);
};

extern const ForgeDriver github_driver, gitea_driver, gitlab_driver;

/* The members for a forge that is reached with THIMBLE_FORGE_TOKEN, and has its API at `api_path`. */
char *driver_default_api_url(const Forge *forge);
bool driver_set_token(Forge *forge, const ForgeConfig *config, GError **error);
ForgeReply *driver_send_with_token(Forge *forge, const ForgeRequest *request, ForgeScope scope, Wait wait,
                                   GError **error);
bool driver_fail_token(const Forge *forge, const char *message, GError **error);
Secret *driver_git_token(Forge *forge, ForgeRepo repo, ForgeAccess access, bool fresh, Wait wait, GError **error);

/* A line comment's body, then any suggestion in a code block whose info string is `info`. */
char *driver_comment_text(const ForgeLineComment *comment, const char *info);

/* Empty arrays that free their entries, for the results. */
GPtrArray *driver_new_issues(void);
GPtrArray *driver_new_pulls(void);
GPtrArray *driver_new_branches(void);
GPtrArray *driver_new_reviews(void);
GPtrArray *driver_new_comments(void);
GPtrArray *driver_new_remarks(void);
GPtrArray *driver_new_files(void);
GPtrArray *driver_new_checks(void);
GPtrArray *driver_new_rules(void);
