/* The results of git jobs that decide something, as structs. A job reads untrusted packs, so a result that lacks a
 * member or has it with another type is ERROR_FAILED: the gate must not pass what it could not read.
 *
 * Each function borrows its texts and lists from `result`. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FINDING_UNSAFE_PATH,
    FINDING_SECRET,
    FINDING_OVERSIZED,
    FINDING_RAW_LFS,
    FINDING_NESTED_REPO,
    FINDING_WORKFLOW,        /* a change to a workflow file that nobody has approved */
    FINDING_CONFLICT_MARKER, /* that the pushed commit still has */
    FINDING_KINDS,
} FindingKind;

typedef struct {
    const char *commit, *path;
    const char *what; /* may be empty */
} Finding;

typedef struct {
    const char *oid, *path;
    int64_t size;
} NewLfsObject;

typedef struct {
    GStrv commits;  /* those that the remote lacks, oldest first */
    bool adds_root; /* one of them has no parent, and so begins a history that the remote lacks */
    bool fast_forward;
    bool restores_removed; /* it has commits that the thread pushed before, and that the branch has lost since */
    GStrv dropped;         /* what a forced push would take from the branch, less its bases' commits */
    GArray *findings[FINDING_KINDS]; /* of Finding */
    GArray *lfs;                     /* of NewLfsObject */
    bool has_approved_workflows;
    const char *patch; /* of the FINDING_WORKFLOW changes; with `whole_patch`, of every new commit */
} Inspection;

/* Clear it after a failure too. */
G_GNUC_WARN_UNUSED_RESULT
bool inspection_parse(const json_t *result, Inspection *out, GError **error);
void inspection_clear(Inspection *inspection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inspection, inspection_clear)

typedef struct {
    const char *head; /* the ref that HEAD names, or NULL */
    json_t *refs;     /* {NAME: ID} */
} RemoteRefs;

/* Also for a probe. */
G_GNUC_WARN_UNUSED_RESULT
bool result_parse_fetch(const json_t *result, RemoteRefs *out, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool result_parse_send(const json_t *result, const char **said, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool result_parse_contains(const json_t *result, bool *contains, GError **error);

/* An array of numbers that are not negative. */
G_GNUC_WARN_UNUSED_RESULT
bool result_parse_pack(const json_t *result, json_t **sizes, GError **error);

typedef struct {
    const char *commit; /* NULL if nothing changes */
    const char *text;   /* of that commit without a signature: what one must cover */
    int64_t pack_size;
    const json_t *committed, *ignored; /* arrays of paths: what it changes, and the new files that git ignores */
} ComposedCommit;

G_GNUC_WARN_UNUSED_RESULT
bool result_parse_compose(const json_t *result, ComposedCommit *out, GError **error);

/* Every entry is checked to have a path, a kind and a size. */
G_GNUC_WARN_UNUSED_RESULT
bool result_parse_list(const json_t *result, json_t **entries, bool *cut, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool result_parse_read(const json_t *result, const char **kind, GError **error);
