/* Reading a mirror as a tree of files, with a thread's unpushed changes laid over it. The mirror is never written. */
#pragma once
#include "git/repo/job/job.h"

enum { VIEW_MAX_TEXT = 25000 };

typedef struct {
    git_repository *repository;
    git_commit *commit; /* NULL in an empty repository */
    git_tree *tree;     /* the commit's, with the changes */
    const char *path;   /* the `path` argument; empty for the root */
} View;

/* Reads the arguments `commit`, `path` and `changes`: [{path, offset, size}] in the job's file, with no size for a
 * removal. */
bool view_open(View *view, const Job *job, GError **error);
void view_clear(View *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

/* A whole or shortened id of a commit, or of a tag that leads to one. */
git_commit *view_find_commit(const View *view, const char *id, GError **error);

/* What is at the view's path. Fails with ERROR_NOT_FOUND. */
git_tree_entry *view_entry(const View *view, GError **error);

/* Empties the job's file, so that a result can be written there. */
bool view_reset_file(GError **error);

/* {"text"}, which takes `text`. */
json_t *view_result_take(char *text);

/* {"text"}, which ends in `if_cut` once it has reached VIEW_MAX_TEXT, and is `if_empty` when there is none. */
json_t *view_text(GString *text, const char *if_empty, const char *if_cut);

json_t *job_list(const Job *job, GError **error);
json_t *job_show_list(const Job *job, GError **error);
json_t *job_respell(const Job *job, GError **error);
json_t *job_read(const Job *job, GError **error);
json_t *job_search(const Job *job, GError **error);
json_t *job_recipe(const Job *job, GError **error);
json_t *job_log(const Job *job, GError **error);
json_t *job_blame(const Job *job, GError **error);
json_t *job_diff(const Job *job, GError **error);
json_t *job_places(const Job *job, GError **error);
json_t *job_changes(const Job *job, GError **error);
json_t *job_compose(const Job *job, GError **error);
