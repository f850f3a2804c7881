/* Reduces a repository's files to the names that the table of ecosystems asks about. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* A pattern for a test script that only says that there are no tests, such as the one that `npm init` writes. */
#define PLACEHOLDER_SCRIPT "(?i)(echo [^&|;]*\\b(no|todo)\\b[^&|;]*((&&|;) *exit \\d)?|exit 0)\\s*\\z"

enum { PROJECT_MAX_DEPTH = 3, SURVEY_MAX_FILE = 1 << 20 };

/* False for a folder that is too deep, hidden, or holds samples or copies. The root is ".". */
bool project_may_be_in(const char *folder);

/* Globs for the last part of each path that matters. Of `witnesses`, only one path in each folder is needed. */
void survey_add_globs(GStrvBuilder *manifests, GStrvBuilder *witnesses);

/* A file's content, or NULL if it cannot be read. */
typedef GBytes *(*SurveyRead)(void *data, const char *path);

/* `paths` are relative to the root, and may be any files. Returns those that matter, .thimble/STEP among them, and
 * "FOLDER/@FACT" for each fact that holds of a folder. */
GStrv survey_files(const char *const *paths, SurveyRead read, void *data);

/* Whether a condition of ecosystems.h holds of a folder that has those names. */
bool survey_holds(const char *condition, const char *const *names);
