#include "bot/skills/import.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/tree.h"

static bool add_entry(Bundle *bundle, const Tree *tree, const json_t *entry, const char *prefix, Wait wait,
                      GError **error)
{
    const char *path = json_get_text(entry, "path", "");
    const char *inner = g_str_has_prefix(path, prefix) ? path + strlen(prefix) : path;
    if (bundle_skips(inner))
        return true;
    g_autoptr(GBytes) content = tree_read(tree, path, SKILL_MAX_BYTES, wait, error);
    return content &&
           bundle_add_saved(bundle, inner, content, g_str_equal(json_get_text(entry, "kind", ""), "executable"), error);
}

static bool lists(const json_t *entries, const char *path)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (g_ascii_strcasecmp(json_get_text(json_array_get(entries, i), "path", ""), path) == 0)
            return true;
    return false;
}

Bundle *skill_import(Skills *skills, const SkillOrigin *origin, char **source, Wait wait, GError **error)
{
    g_autofree char *named = bundle_folder_of(origin->folder);
    g_autofree char *rooted = g_canonicalize_filename(named, "/");
    const char *folder = rooted + strspn(rooted, "/");
    g_autofree char *prefix = g_strconcat(folder, *folder ? "/" : "", NULL);
    g_autofree char *instructions = g_strconcat(prefix, SKILL_FILE, NULL);
    g_autoptr(Tree) tree = tree_open(skills->repos, origin->agent, origin->repo, origin->ref, wait, error);
    json_auto_t *entries = tree ? tree_list(tree, folder, wait, error) : NULL;
    if (!entries)
        return NULL;
    if (!lists(entries, instructions))
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "%s has no %.200s" NEXT_STEP "Name the folder that holds " SKILL_FILE ".",
                            tree->source->grant->name, instructions));
    g_autoptr(Bundle) bundle = bundle_new();
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!add_entry(bundle, tree, json_array_get(entries, i), prefix, wait, error))
            return NULL;
    *source = g_strdup_printf("%s/%s at %.10s", tree->source->grant->name, folder, tree->commit);
    return g_steal_pointer(&bundle);
}
