/* The tables `forge_repos`, `renamed_repos` and `ci_paths`: what the forge last said about granted repositories. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t id;
    char *full_name, *clone_url, *default_branch;
} KnownRepo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnownRepo, row_free)

/* `forge` is the forge's URL, and `name` the one in the grant. Sets `*row` to NULL if it is not known. */
G_GNUC_WARN_UNUSED_RESULT
bool known_repo_get(Store *store, const char *forge, const char *name, KnownRepo **row, GError **error);
/* Also updates what is known of that repository under its other names. */
G_GNUC_WARN_UNUSED_RESULT
bool known_repo_save(Store *store, const char *forge, const char *name, const KnownRepo *repo, GError **error);

/* `name` is the forge's present name for a repository that was granted under another. */
G_GNUC_WARN_UNUSED_RESULT
bool renamed_repo_save(Store *store, const char *name, const char *granted_as, GError **error);
/* Sets `*granted_as` to NULL if no granted repository was renamed to that. */
G_GNUC_WARN_UNUSED_RESULT
bool renamed_repo_get(Store *store, const char *name, char **granted_as, GError **error);

/* A GitLab project's setting for its CI file. `*path` is NULL for a mirror from elsewhere. */
G_GNUC_WARN_UNUSED_RESULT
bool ci_path_get(Store *store, const char *mirror, char **path, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool ci_path_save(Store *store, const char *mirror, const char *path, GError **error);

/* One name for each known repository. */
GStrv known_repo_names(Store *store, GError **error);
