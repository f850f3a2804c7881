/* What each changed file means for the check, judged from its name and its changed lines. Pure. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The `patterns` argument of the git job "changes". */
json_t *change_patterns(void);

typedef enum {
    FILE_CODE,
    FILE_PROSE,  /* documents, and what no check reads from the change, such as its workflows */
    FILE_TEST,   /* tests, with their helpers and data */
    FILE_CHECK,  /* only says how to check: a runner's configuration, or a script */
    FILE_SHARED, /* may say that, but also how to build: pom.xml or pyproject.toml */
} FileRole;

/* How many lines match each of the patterns. */
typedef struct {
    int64_t test, claim, skip, wiring, recipe;
} LineCounts;

typedef struct {
    const char *old, *new; /* NULL for a side that it is not on */
    bool executable;
    LineCounts added, removed;
    FileRole role;
    char *with_base_check; /* of a JSON manifest whose role is FILE_CHECK: its text with the base's check put back */
} ChangedFile;

typedef struct {
    json_t *answer;   /* the job's, from which the texts are borrowed */
    const char *base; /* NULL if the branch shares no history with its base */
    int64_t count, added, removed;
    GArray *files; /* of ChangedFile; perhaps fewer than `count` */
} Change;

/* `check` is the text of the check's commands and script. */
Change *change_parse(json_t *answer, const char *check, GError **error);
void change_free(Change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Change, change_free)

static inline ChangedFile *change_file(const Change *change, guint i)
{
    return &g_array_index(change->files, ChangedFile, i);
}

static inline bool change_is_partial(const Change *change)
{
    return change->count > change->files->len;
}

/* An edited package.json or the like, which counts as code until changed_file_compare has seen both its texts. */
bool changed_file_is_json_manifest(const ChangedFile *file);
void changed_file_compare(ChangedFile *file, const char *old_text, const char *new_text);

/* The file that makes its folder a project is deleted or moved. */
bool changed_file_loses_project(const ChangedFile *file);
bool changed_file_loses_tests(const ChangedFile *file);
bool changed_file_skips_tests(const ChangedFile *file);

/* Whether its name or its changed lines are about the check. */
bool changed_file_is_about_check(const ChangedFile *file);
