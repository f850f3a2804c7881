#include "bot/repos/recipes/declared.h"

#include "bot/store/forge_repos.h"

enum { MAX_KEPT = 256, JOB_TIMEOUT_S = 60 };

typedef struct {
    char *key;
    Recipe *recipe;
} Kept;

static void kept_free(void *data)
{
    Kept *kept = data;
    g_free(kept->key);
    recipe_unref(kept->recipe);
    g_free(kept);
}

static Recipe *find_kept(Repos *repos, const char *key)
{
    HOLD(&repos->lock);
    for (GList *link = repos->declared.head; link; link = link->next) {
        const Kept *kept = link->data;
        if (!g_str_equal(kept->key, key))
            continue;
        g_queue_unlink(&repos->declared, link);
        g_queue_push_head_link(&repos->declared, link);
        return recipe_ref(kept->recipe);
    }
    return NULL;
}

static void keep(Repos *repos, const char *key, Recipe *recipe)
{
    Kept *kept = g_new(Kept, 1);
    *kept = (Kept){g_strdup(key), recipe_ref(recipe)};
    HOLD(&repos->lock);
    g_queue_push_head(&repos->declared, kept);
    if (repos->declared.length > MAX_KEPT)
        kept_free(g_queue_pop_tail(&repos->declared));
}

Recipe *declared_recipe(const Source *source, const char *commit, Wait wait, GError **error)
{
    if (!commit && source->default_branch)
        commit = source_tip(source, source->default_branch);
    if (!commit)
        return recipe_new();
    g_autofree char *ci_path = NULL;
    if (!ci_path_get(source->repos->store, source->mirror, &ci_path, error))
        return NULL;
    g_autofree char *key = g_strjoin(" ", commit, source->mirror, ci_path, NULL);
    Recipe *recipe = find_kept(source->repos, key);
    if (recipe)
        return recipe;
    json_auto_t *args =
        json_pack("{s:s, s:s, s:[], s:s*}", "commit", commit, "path", "", "changes", "ci_path", ci_path);
    RepoJob job = {.op = "recipe", .args = args, .slack_s = JOB_TIMEOUT_S};
    json_auto_t *result = source_run(source, job, wait_within(wait, JOB_TIMEOUT_S), error);
    recipe = result ? recipe_from_json(result, error) : NULL;
    if (!recipe)
        return or_null(fail_prefix(error, "reading what %s declares", source->grant->name));
    keep(source->repos, key, recipe);
    return recipe;
}

void declared_forget_all(Repos *repos)
{
    g_queue_clear_full(&repos->declared, kept_free);
}
