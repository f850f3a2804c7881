/* The files of a skill on their way in, from a folder, a repository or the model. None of them is trusted. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "bot/store/skills.h"

#define SKILL_FILE "SKILL.md"

enum { SKILL_MAX_FILES = 200, SKILL_MAX_BYTES = 5 << 20, SKILL_MAX_INSTRUCTION_BYTES = 48 << 10 };

typedef struct Bundle Bundle;

Bundle *bundle_new(void);
void bundle_free(Bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_free)

/* Whether a relative path is left out of a skill: hidden files, such as .git and .env, caches, and what
 * a Mac or Windows leaves in folders. */
bool bundle_skips(const char *path);

/* Checks the path and the limits. */
bool bundle_add(Bundle *bundle, const char *path, GBytes *content, bool executable, GError **error);

/* The same for a file of a folder that someone has saved: what bundle_skips is left out, and a path from a Mac or from
 * Windows is spelt as it would be here. */
bool bundle_add_saved(Bundle *bundle, const char *path, GBytes *content, bool executable, GError **error);

/* A folder on this machine. Links are refused: they could bring in any of its files. */
Bundle *bundle_read_folder(const char *folder, GError **error);

/* [{"path", "base64" or "content", "executable"}]. Text that begins with "#!" is executable. With `saved`, each
 * goes through bundle_add_saved. */
json_t *bundle_to_json(const Bundle *bundle);
Bundle *bundle_from_json(const json_t *files, bool saved, GError **error);

/* Checks SKILL.md, stores the files, and sets the skill's name, description, files and digest. */
G_GNUC_WARN_UNUSED_RESULT bool bundle_store(Store *store, const Bundle *bundle, Skill *skill, GError **error);

/* Whether the path is SKILL_FILE in any letter case. */
bool bundle_is_instructions(const char *path);

/* The folder that a person means by a path, which may be that of its SKILL_FILE. */
char *bundle_folder_of(const char *path);
