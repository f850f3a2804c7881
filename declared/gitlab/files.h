/* The files of a GitLab pipeline: .gitlab-ci.yml, and what it includes. */
#pragma once
#include "declared/document.h"

#define GITLAB_CI_FILE ".gitlab-ci.yml"

/* Several files as one mapping, whose values remember where they stand. */
typedef struct {
    Reader *reader;
    json_t *root;
    GPtrArray *documents; /* the reader's, in the order of their merging */
    GPtrArray *missing;   /* of RecipeNote: the includes that could not be followed */
} GitlabConfig;

/* Merges the files that `include`, the value of such a key at `place`, names under these variables. */
void gitlab_config_load(GitlabConfig *config, Reader *reader, json_t *include, Place place, const json_t *variables);
void gitlab_config_clear(GitlabConfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GitlabConfig, gitlab_config_clear)

/* Where a text or a list stands; else `fallback`. */
Place gitlab_place(const GitlabConfig *config, const json_t *value, Place fallback);

/* Where a key of the root was last given. */
Place gitlab_key_place(const GitlabConfig *config, const char *key);

/* A copy of `base` with `over` laid on it: mappings are merged at every depth, and anything else is replaced. */
json_t *gitlab_merge(json_t *base, json_t *over);

/* A file with its `spec` header left out and its inputs filled in, from `given` or their defaults. The reader owns it.
 * NULL if it is missing or empty, or malformed and now noted. */
const Document *gitlab_read_file(Reader *reader, const char *path, json_t *given);
