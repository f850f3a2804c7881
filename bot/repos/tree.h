/* A granted repository's files, read from its mirror with no workspace. Everything in a result is untrusted. */
#pragma once
#include "bot/repos/source.h"
#include "bot/store/checkouts.h"

typedef struct {
    Source *source;
    char *commit;     /* NULL in an empty repository */
    json_t *changes;  /* laid over it: {PATH: a stored file's id, or null for a removal}; may be NULL */
    CheckoutRow *row; /* the thread's row of `checkouts`; NULL outside a thread */
    char *base;       /* if it is a pull request's head: the branch that it aims at; else NULL */
} Tree;

/* For an agent, outside any thread. `ref` is a branch, tag or commit, or NULL for the default branch. */
Tree *tree_open(Repos *repos, const char *agent, const char *repo, const char *ref, Wait wait, GError **error);
void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

/* The id that a branch, a tag, a commit or "HEAD" stands for. */
char *tree_resolve(const Source *source, const char *ref, GError **error);

/* Runs one of the jobs that read a tree (git/repo/repo.h). `args` may be NULL. With `output`, gives the job's file. */
json_t *tree_run(const Tree *tree, const char *op, const char *path, json_t *args, int *output, Wait wait,
                 GError **error);

/* The path as its files are really spelt: see path_respell. */
char *tree_respell(const Tree *tree, const char *path, Wait wait, GError **error);

/* [{"path", "size", "kind": "file", "executable", "link" or "submodule"}] under a folder, at any depth; "" is the root.
 */
json_t *tree_list(const Tree *tree, const char *path, Wait wait, GError **error);

/* Refuses anything but an ordinary file, saying what it is instead. */
GBytes *tree_read(const Tree *tree, const char *path, size_t limit, Wait wait, GError **error);

/* The same as a descriptor of a copy on disk, or -1. */
int tree_open_file(const Tree *tree, const char *path, size_t limit, Wait wait, GError **error);
