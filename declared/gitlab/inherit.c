#include "declared/gitlab/inherit.h"

/* GitLab allows 11 levels of `extends`, and 10 of `!reference`. */
enum { MAX_LEVELS = 12, VALUE_COST = 200 };

typedef struct {
    const GitlabConfig *config;
    bool *is_whole;
    int levels; /* of references */
} Resolve;

static json_t *extended(const Resolve *resolve, const char *name, int levels)
{
    json_t *own = name ? DIG(resolve->config->root, name) : NULL;
    if (!own || levels > MAX_LEVELS || !reader_spend(resolve->config->reader, VALUE_COST + json_weight(own))) {
        *resolve->is_whole = false;
        return NULL;
    }
    json_auto_t *parents = document_list(DIG(own, "extends"));
    json_auto_t *inherited = json_object();
    for (size_t i = 0; i < json_array_size(parents); i++) {
        json_auto_t *parent = extended(resolve, json_string_value(json_array_get(parents, i)), levels + 1);
        json_auto_t *before = inherited;
        inherited = parent ? gitlab_merge(before, parent) : json_incref(before);
    }
    return gitlab_merge(inherited, own);
}

static json_t *follow_reference(json_t *value, void *data)
{
    Resolve inner = *(const Resolve *)data;
    const json_t *keys = DIG(value, DOCUMENT_REFERENCE);
    if (!keys)
        return NULL;
    json_auto_t *start =
        ++inner.levels <= MAX_LEVELS ? extended(&inner, scalar_text(json_array_get(keys, 0)), 0) : NULL;
    json_t *target = start;
    for (size_t i = 1; i < json_array_size(keys); i++)
        target = DIG(target, scalar_text(json_array_get(keys, i)) ?: "");
    *inner.is_whole &= target != NULL;
    return target ? json_map(target, follow_reference, &inner) : json_null();
}

json_t *gitlab_resolve(const GitlabConfig *config, const char *name, bool *is_whole)
{
    Resolve resolve = {config, is_whole};
    json_auto_t *value = DIG(config->root, name) ? extended(&resolve, name, 0) : NULL;
    return value ? json_map(value, follow_reference, &resolve) : NULL;
}

bool gitlab_inherits(const json_t *job, const char *kind, const char *name)
{
    const json_t *inherit = DIG(job, "inherit", kind);
    return json_is_array(inherit) ? json_array_has_text(inherit, name) : !json_is_false(inherit);
}

json_t *gitlab_resolve_job(const GitlabConfig *config, const char *name, bool *is_whole)
{
    static const char *const keys[] = {"image", "services", "before_script", "tags", "id_tokens", "artifacts"};
    json_t *job = gitlab_resolve(config, name, is_whole);
    bool are_defaults_whole = true;
    json_auto_t *defaults = gitlab_resolve(config, "default", &are_defaults_whole);
    for (size_t i = 0; json_is_object(job) && i < G_N_ELEMENTS(keys); i++) {
        if (!json_is_null(DIG(job, keys[i]) ?: json_null()) || !gitlab_inherits(job, "default", keys[i]))
            continue;
        /* Some may also stand in the root, as they did before there was `default`. */
        json_auto_t *global = gitlab_resolve(config, keys[i], is_whole);
        json_object_set(job, keys[i], DIG(defaults, keys[i]) ?: global);
        *is_whole &= are_defaults_whole || !DIG(defaults, keys[i]);
    }
    return job;
}
