#include "bot/config/merge.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/config/shape.h"
#include "bot/config/widening.h"
#include "bot/store/names.h"
#include "bot/store/rule_versions.h"

enum { MAX_VERSIONS_SEARCHED = 50 };

static bool same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

static void add_differences(json_t *changes, const char *path, json_t *before, json_t *after)
{
    if (json_equal(before, after))
        return;
    json_auto_t *keys = json_object();
    json_object_update(keys, before);
    json_object_update(keys, after);
    if (json_object_size(keys) == 0 && !(before && after) && json_is_object(before ? before : after))
        return;
    if (json_object_size(keys) == 0)
        json_array_append_new(changes, json_pack("{s:s, s:O?, s:O?}", "path", path, "before", before, "after", after));
    for (void *member = json_object_iter(keys); member; member = json_object_iter_next(keys, member)) {
        const char *key = json_object_iter_key(member);
        g_autofree char *inner = g_strconcat(path, *path ? "." : "", key, NULL);
        add_differences(changes, inner, json_object_get(before, key), json_object_get(after, key));
    }
}

json_t *rules_differences(json_t *before, json_t *after)
{
    json_t *changes = json_array();
    add_differences(changes, "", before, after);
    return changes;
}

/* One member in four documents; NULL where it is absent. `mine` is the edit of `base`, and `result` that of `theirs`.
 */
typedef struct {
    json_t *base, *theirs, *mine, *result;
} Sides;

typedef struct {
    json_t *path;  /* the keys that lead to the member at hand */
    json_t *clash; /* those of the first that both have changed */
    bool restates; /* the edit leaves the base as it is, so whatever it would put back is what it asks for */
} Merge;

static json_t *merge_member(Merge *merge, Sides sides);

static json_t *merge_objects(Merge *merge, Sides sides)
{
    json_t *merged = json_object();
    json_auto_t *keys = json_object();
    json_object_update(keys, sides.theirs);
    json_object_update(keys, sides.result);
    json_object_update(keys, sides.mine);
    for (void *member = json_object_iter(keys); member; member = json_object_iter_next(keys, member)) {
        const char *key = json_object_iter_key(member);
        json_array_append_new(merge->path, json_string(key));
        Sides inner = {json_object_get(sides.base, key), json_object_get(sides.theirs, key),
                       json_object_get(sides.mine, key), json_object_get(sides.result, key)};
        json_object_set_new(merged, key, merge_member(merge, inner));
        json_array_remove(merge->path, json_array_size(merge->path) - 1);
    }
    return merged;
}

/* A list's items are texts or hosts. */
static json_t *by_identity(const json_t *list)
{
    json_t *object = json_object();
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        g_autofree char *host =
            g_strdup_printf("%s:%" PRId64, json_get_text(item, "host", ""), json_get_int(item, "port", 0));
        json_object_set(object, json_string_value(item) ?: host, item);
    }
    return object;
}

static json_t *merge_lists(Merge *merge, Sides sides)
{
    json_auto_t *base = by_identity(sides.base), *theirs = by_identity(sides.theirs), *mine = by_identity(sides.mine),
                *result = by_identity(sides.result);
    json_auto_t *merged = merge_objects(merge, (Sides){base, theirs, mine, result});
    json_t *list = json_array();
    for (void *member = json_object_iter(merged); member; member = json_object_iter_next(merged, member))
        json_array_append(list, json_object_iter_value(member));
    return list;
}

static json_t *merge_member(Merge *merge, Sides sides)
{
    if (same(sides.base, sides.theirs))
        return json_incref(sides.result);
    if (same(sides.theirs, sides.mine) || (same(sides.base, sides.mine) && !merge->restates) ||
        (merge->restates && same(sides.theirs, sides.result)))
        return json_incref(sides.theirs);
    if (json_is_object(sides.theirs) && json_is_object(sides.mine))
        return merge_objects(merge, sides);
    if (json_is_array(sides.theirs) && json_is_array(sides.mine))
        return merge_lists(merge, sides);
    merge->clash = merge->clash ?: json_copy(merge->path);
    return NULL;
}

static json_t *whole_version(Store *store, int64_t version, GError **error)
{
    g_autoptr(StoredRules) stored = NULL;
    if (!rule_versions_get(store, version, &stored, error))
        return NULL;
    if (!stored)
        return or_null(fail(error, ERROR_NOT_FOUND, "the rules have no version %" PRId64, version));
    return rules_complete(stored->document, error) ? json_incref(stored->document) : NULL;
}

static json_t *member_at(Store *store, int64_t version, const json_t *path)
{
    json_t *value = whole_version(store, version, NULL);
    for (size_t i = 0; i < json_array_size(path); i++) {
        json_auto_t *outer = json_is_array(value) ? by_identity(value) : json_incref(value);
        json_decref(value);
        value = json_incref(json_object_get(outer, json_string_value(json_array_get(path, i))));
    }
    return value;
}

/* "Ann Lee removed", say, and in `how` the version that did it. */
static char *blame(Store *store, int64_t base, const json_t *path, char **how)
{
    g_autoptr(GPtrArray) versions = rule_versions_list(store, INT64_MAX, MAX_VERSIONS_SEARCHED, NULL);
    json_auto_t *now = versions ? member_at(store, ((RulesChange *)versions->pdata[0])->version, path) : NULL;
    for (guint i = 0; versions && i < versions->len; i++) {
        const RulesChange *change = versions->pdata[i];
        json_auto_t *before = member_at(store, change->version - 1, path);
        if (change->version <= base || same(before, now))
            continue;
        g_autofree char *who = name_or_id(store, change->actor);
        *how = g_strdup_printf("in version %" PRId64 " (%s)", change->version, change->summary);
        return g_strconcat(who, !now ? " removed" : before ? " changed" : " added", NULL);
    }
    *how = g_strdup("in a later version");
    return g_strdup("someone changed");
}

static bool fail_conflict(Store *store, int64_t base, const json_t *path, GError **error)
{
    g_autoptr(GString) place = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(path); i++)
        g_string_append_printf(place, "%s%s", i ? "." : "", json_string_value(json_array_get(path, i)));
    g_autofree char *how = NULL, *who = blame(store, base, path, &how);
    return fail(error, ERROR_CONFLICT,
                "nothing was saved: %s %s %s, and this change was made from version %" PRId64 NEXT_STEP
                "Look at the rules as they are now, then make the change again if you still want it.",
                who, place->len ? place->str : "the rules", how, base);
}

/* Two harmless changes can add up to one that nobody made: one drops an address, and the other grants its name. */
static bool gives_more(const json_t *theirs, const json_t *result, const json_t *merged)
{
    json_auto_t *of_result = json_deep_copy(result), *of_merged = json_deep_copy(merged);
    json_auto_t *asked = widening_withhold(theirs, of_result), *given = widening_withhold(theirs, of_merged);
    for (size_t i = 0; i < json_array_size(given); i++) {
        bool was_asked = false;
        for (size_t j = 0; j < json_array_size(asked); j++)
            was_asked |= json_equal(json_array_get(given, i), json_array_get(asked, j));
        if (!was_asked)
            return true;
    }
    return false;
}

static json_t *edited(const json_t *document, RulesEdit edit, const void *data, GError **error)
{
    json_auto_t *copy = json_deep_copy(document);
    return edit(copy, data, error) && rules_complete(copy, error) ? json_steal(&copy) : NULL;
}

bool rules_edit_from(Store *store, int64_t base, json_t *document, RulesEdit edit, const void *data, GError **error)
{
    json_auto_t *seen = whole_version(store, base, error);
    json_auto_t *mine = seen ? edited(seen, edit, data, error) : NULL;
    if (!mine)
        return false;
    /* Where the edit no longer applies, a clash tells best why. */
    g_autoptr(GError) refusal = NULL;
    json_auto_t *result = edited(document, edit, data, &refusal), *path = json_array();
    Merge merge = {path, .restates = json_equal(seen, mine)};
    /* A copy, since the merge may be that very object, and the document is about to be emptied. */
    json_auto_t *theirs = json_copy(document);
    json_auto_t *merged = merge_member(&merge, (Sides){seen, theirs, mine, result ?: mine});
    json_auto_t *clash = merge.clash;
    if (clash || (result && gives_more(document, result, merged)))
        return fail_conflict(store, base, clash, error);
    if (!result)
        return fail_take(error, &refusal);
    json_object_clear(document);
    return json_object_update(document, merged) == 0;
}
