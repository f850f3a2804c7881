#include "bot/config/variables.h"

#include "base/json.h"
#include "bot/store/encryption.h"

/* A repository's name is the same in any letter case. */
static char *bound_name(const char *repo, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(repo, -1);
    return g_strdup_printf("variable:%s:%s", lower, name);
}

static Secret *decrypt(Store *store, const char *repo, const char *name, const json_t *value)
{
    g_autofree char *bound = bound_name(repo, name);
    return store_decrypt(store, bound, json_get_text(value, "encrypted", ""), NULL);
}

bool variables_encrypt(Store *store, json_t *document, json_t *found, GError **error)
{
    const char *repo = NULL, *name = NULL;
    json_t *record = NULL, *value = NULL;
    json_object_foreach (json_object_get(document, "repositories"), repo, record) {
        json_t *variables = json_object_get(record, "variables");
        json_object_foreach (variables, name, value) {
            if (!json_is_string(value))
                continue;
            g_autofree char *bound = bound_name(repo, name);
            g_autofree char *encrypted = store_encrypt(store, bound, json_string_value(value), error);
            if (!encrypted)
                return false;
            json_array_append_new(found, json_pack("{s:s, s:O}", "name", name, "value", value));
            json_object_set_new(variables, name, json_pack("{s:s}", "encrypted", encrypted));
        }
    }
    return true;
}

void variables_decrypt(Store *store, Rules *rules)
{
    for (GTreeNode *node = g_tree_node_first(rules->repos_by_name); node; node = g_tree_node_next(node)) {
        RepoRules *repo = g_tree_node_value(node);
        if (!repo->variables)
            continue;
        json_t *values = json_object(), *value = NULL;
        const char *name = NULL;
        json_object_foreach (repo->variables, name, value) {
            g_autoptr(Secret) clear = decrypt(store, g_tree_node_key(node), name, value);
            if (clear)
                json_object_set_new(values, name, json_string(clear));
        }
        json_array_append_new(rules->decrypted, values);
        repo->variables = values;
    }
}

void variables_list_locked(Store *store, json_t *document, const json_t *known, GPtrArray *names)
{
    const char *repo = NULL, *name = NULL;
    json_t *record = NULL, *value = NULL;
    json_object_foreach (json_object_get(document, "repositories"), repo, record) {
        const json_t *old = json_object_get(json_object_get(json_object_get(known, "repositories"), repo), "variables");
        json_object_foreach (json_object_get(record, "variables"), name, value) {
            if (json_is_string(value) || json_equal(value, json_object_get(old, name)))
                continue;
            g_autoptr(Secret) clear = decrypt(store, repo, name, value);
            if (!clear)
                g_ptr_array_add(names, g_strdup_printf("%s of %s", name, repo));
        }
    }
}
