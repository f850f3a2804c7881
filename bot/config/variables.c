#include "bot/config/variables.h"

#include <string.h>

#include "base/json.h"
#include "base/mask.h"
#include "base/regex.h"
#include "bot/store/encryption.h"

/* A repository's name is the same in any letter case. */
static char *bound_name(const char *repo, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(repo, -1);
    return g_strdup_printf("variable:%s:%s", lower, name);
}

static Secret *decrypt(Store *store, const char *repo, const char *name, const char *encrypted)
{
    g_autofree char *bound = bound_name(repo, name);
    return store_decrypt(store, bound, encrypted, NULL);
}

/* In a recipe's command. The groups are the variable's name and the encrypted value. */
#define INLINE_VALUE "\\[encrypted:([A-Za-z0-9_]+):([A-Za-z0-9+/=]+)\\]"

/* {NAME: VALUE}, without those that do not open. */
static json_t *decrypt_all(Store *store, const char *repo, json_t *variables)
{
    json_t *values = json_object(), *value = NULL;
    const char *name = NULL;
    json_object_foreach (variables, name, value) {
        g_autoptr(Secret) clear = decrypt(store, repo, name, json_get_text(value, "encrypted", ""));
        if (clear)
            json_object_set_new(values, name, json_string(clear));
    }
    return values;
}

/* The name of the longest value with which the text begins, or NULL. */
static const char *variable_at(const char *text, json_t *values)
{
    const char *found = NULL, *name = NULL;
    size_t least = MASK_MIN_LENGTH;
    json_t *value = NULL;
    json_object_foreach (values, name, value) {
        if (json_string_length(value) < least ||
            strncmp(text, json_string_value(value), json_string_length(value)) != 0)
            continue;
        found = name;
        least = json_string_length(value) + 1;
    }
    return found;
}

static size_t inline_value_length(const char *text)
{
    return *text == '[' && g_regex_match(REGEX("\\A" INLINE_VALUE, G_REGEX_RAW), text, 0, NULL) ? strcspn(text, "]") + 1
                                                                                                : 0;
}

/* The command carries the value itself, so it stays the same command when the variable changes. */
static void encrypt_command(json_t *command, json_t *values, const json_t *variables)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = json_string_value(command); at && *at;) {
        size_t kept = inline_value_length(at);
        const char *name = kept ? NULL : variable_at(at, values);
        if (name)
            g_string_append_printf(out, "[encrypted:%s:%s]", name,
                                   json_get_text(json_object_get(variables, name), "encrypted", ""));
        else
            g_string_append_len(out, at, (gssize)MAX(kept, 1));
        at += name ? json_string_length(json_object_get(values, name)) : MAX(kept, 1);
    }
    json_string_set(command, out->str);
}

static void encrypt_recipe(Store *store, const char *repo, json_t *record)
{
    json_t *recipe = json_object_get(record, "recipe"), *variables = json_object_get(record, "variables");
    json_auto_t *values = recipe && variables ? decrypt_all(store, repo, variables) : NULL;
    for (void *step = json_object_iter(recipe); values && step; step = json_object_iter_next(recipe, step)) {
        /* A copy, since the text may be shared with a request's arguments. */
        json_t *command = json_copy(json_object_iter_value(step));
        encrypt_command(command, values, variables);
        json_object_iter_set_new(recipe, step, command);
    }
}

typedef struct {
    Store *store;
    const char *repo;
    GPtrArray *locked; /* optional */
} Opening;

static gboolean open_inline_value(const GMatchInfo *match, GString *out, void *data)
{
    const Opening *opening = data;
    g_autofree char *whole = g_match_info_fetch(match, 0), *name = g_match_info_fetch(match, 1),
                    *encrypted = g_match_info_fetch(match, 2);
    g_autoptr(Secret) clear = decrypt(opening->store, opening->repo, name, encrypted);
    if (!clear && opening->locked)
        g_ptr_array_add(opening->locked, g_strdup_printf("%s in the recipe of %s", name, opening->repo));
    g_string_append(out, clear ?: whole);
    return FALSE;
}

/* Leaves out the steps that `known` (optional) has too. */
static json_t *decrypt_recipe(Opening opening, json_t *recipe, const json_t *known)
{
    json_t *opened = json_object(), *command = NULL;
    const char *step = NULL;
    json_object_foreach (recipe, step, command) {
        if (!json_is_string(command) || json_equal(command, json_object_get(known, step)))
            continue;
        g_autoptr(Secret) clear = g_regex_replace_eval(REGEX(INLINE_VALUE, G_REGEX_RAW), json_string_value(command), -1,
                                                       0, 0, open_inline_value, &opening, NULL);
        json_object_set_new(opened, step, json_text(clear));
    }
    return opened;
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
        encrypt_recipe(store, repo, record);
    }
    return true;
}

void variables_decrypt(Store *store, Rules *rules)
{
    for (GTreeNode *node = g_tree_node_first(rules->repos_by_name); node; node = g_tree_node_next(node)) {
        RepoRules *repo = g_tree_node_value(node);
        const char *name = g_tree_node_key(node);
        if (repo->variables) {
            repo->variables = decrypt_all(store, name, repo->variables);
            json_array_append_new(rules->decrypted, repo->variables);
        }
        if (repo->recipe) {
            repo->recipe = decrypt_recipe((Opening){store, name, NULL}, repo->recipe, NULL);
            json_array_append_new(rules->decrypted, repo->recipe);
        }
    }
}

void variables_list_locked(Store *store, json_t *document, const json_t *known, GPtrArray *names)
{
    const char *repo = NULL, *name = NULL;
    json_t *record = NULL, *value = NULL;
    json_object_foreach (json_object_get(document, "repositories"), repo, record) {
        const json_t *old_record = json_object_get(json_object_get(known, "repositories"), repo);
        const json_t *old = json_object_get(old_record, "variables");
        json_decref(decrypt_recipe((Opening){store, repo, names}, json_object_get(record, "recipe"),
                                   json_object_get(old_record, "recipe")));
        json_object_foreach (json_object_get(record, "variables"), name, value) {
            if (json_is_string(value) || json_equal(value, json_object_get(old, name)))
                continue;
            g_autoptr(Secret) clear = decrypt(store, repo, name, json_get_text(value, "encrypted", ""));
            if (!clear)
                g_ptr_array_add(names, g_strdup_printf("%s of %s", name, repo));
        }
    }
}
