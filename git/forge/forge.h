/* The forge, whichever it is; driver.h has what each one provides. Safe to use from several threads. */
#pragma once
#include <jansson.h>

#include "base/secret.h"
#include "base/wait.h"

typedef struct Forge Forge;

/* The values of THIMBLE_FORGE, _FORGE_URL, _FORGE_API_URL, _FORGE_TOKEN and _GITHUB_APP_ID, and the App key's PEM
 * text. Any may be NULL. */
typedef struct {
    const char *kind, *url, *api_url, *token, *app_id, *app_key;
} ForgeConfig;

/* Makes no request. With no credential it fails with ERROR_NOT_CONFIGURED, saying which to set and where to get it. */
Forge *forge_new(const ForgeConfig *config, GError **error);
Forge *forge_ref(Forge *forge);
void forge_unref(Forge *forge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forge, forge_unref)

/* Where repositories are cloned from, such as https://github.com, with no trailing slash. */
const char *forge_url(const Forge *forge);

/* The address of the forge that is meant when no setting names one. */
const char *forge_default_url(void);

bool forge_has_nested_groups(const Forge *forge);

/* Makes the process speak as the forge that these values name (base/dialect.h), whether or not it has a credential. */
void forge_set_dialect(const ForgeConfig *config);

/* Tests the credential. {"login", "name", "email"}: who Thimble is there, and its identity in commits. Cached. */
json_t *forge_identity(Forge *forge, Wait wait, GError **error);

/* `id` is the forge's number for the repository, or 0 if it is not known yet. With an id, calls follow a rename and
 * never reach another repository that has taken the name. */
typedef struct {
    const char *name; /* OWNER/NAME */
    int64_t id;
} ForgeRepo;

typedef struct {
    int64_t id;
    char *full_name, *default_branch;
    char *clone_url; /* on forge_url's origin */
    bool is_public;  /* anyone can read it */
    bool is_archived;
    char *ci_config_path; /* GitLab's setting for the CI file, or its default; NULL on other forges */
} ForgeRepository;
void forge_repository_free(ForgeRepository *repository);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgeRepository, forge_repository_free)

ForgeRepository *forge_repository(Forge *forge, ForgeRepo repo, Wait wait, GError **error);

typedef enum { FORGE_READ, FORGE_WRITE, FORGE_WRITE_WORKFLOWS } ForgeAccess;

/* git's password for the user "x-access-token": for an App, narrowed to this repository and access. `fresh` skips
 * the cache. */
Secret *forge_git_token(Forge *forge, ForgeRepo repo, ForgeAccess access, bool fresh, Wait wait, GError **error);

typedef enum { FORGE_GIVE_UP, FORGE_SAME_TOKEN, FORGE_FRESH_TOKEN } ForgeRetry;

/* What to do once a token has got this HTTP status from git; `last` is the previous answer, or FORGE_GIVE_UP at first.
 * An App's new token takes some seconds to reach all of GitHub's servers, so this may pause. */
ForgeRetry forge_after_refusal(Forge *forge, const char *token, long status, ForgeRetry last, Wait wait);
void forge_note_accepted(Forge *forge, const char *token);

typedef struct {
    const char *head, *base, *title, *body;
} ForgePull;

typedef struct {
    int64_t number;
    char *url;
    bool draft, existed;
} ForgeOpenedPull;
void forge_opened_pull_free(ForgeOpenedPull *opened);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgeOpenedPull, forge_opened_pull_free)

/* Opens a draft, or finds the open one with this head. `repo` must have its id and its present name. */
ForgeOpenedPull *forge_open_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error);

typedef enum {
    FORGE_LINK_NUMBER, /* an issue or a pull request */
    FORGE_LINK_ISSUE,  /* on a forge where a pull request may have the same number */
    FORGE_LINK_COMMIT,
    FORGE_LINK_JOB,
    FORGE_LINK_RUN,
} ForgeLinkKind;

typedef struct {
    ForgeLinkKind kind;
    char *repo;     /* NULL for a bare number */
    char *commit;   /* for FORGE_LINK_COMMIT */
    int64_t number; /* of the issue or pull request, the job or the run */
    bool is_pull;   /* it says that it is no issue, on a forge where one may have the same number */
} ForgeLink;

/* Reads a URL on this forge, REPO#NUMBER, #NUMBER or NUMBER, with the forge's own sign for a pull request too. Makes no
 * request. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_parse_link(const Forge *forge, const char *text, ForgeLink *link, GError **error);
void forge_link_clear(ForgeLink *link);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ForgeLink, forge_link_clear)
