/* Routes for the rules as one document, and for its versions. */
#include <inttypes.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/config/grants.h"
#include "bot/config/rules_file.h"
#include "bot/config/shape.h"
#include "bot/config/widening.h"
#include "bot/store/rule_versions.h"

enum { MAX_VERSIONS = 200 };

/* From the command line a version arrives as text. Returns -1 for text that is not a number. */
static int64_t version_argument(const ApiCall *call, const char *name, int64_t fallback)
{
    const char *typed = json_get_text(call->args, name, NULL);
    int64_t version = json_get_int(call->args, name, fallback);
    return !typed || g_ascii_string_to_signed(typed, 10, 0, INT64_MAX, &version, NULL) ? version : -1;
}

static json_t *document_at(ApiCall *call, int64_t version, GError **error)
{
    if (version < 0)
        return or_null(fail(error, ERROR_INVALID, "a version of the rules is a whole number"));
    g_autoptr(StoredRules) rules = NULL;
    if (!rule_versions_get(call->bot->store, version, &rules, error))
        return NULL;
    if (!rules)
        return or_null(fail(error, ERROR_NOT_FOUND, "the rules have no version %" PRId64, version));
    return json_incref(rules->document);
}

static json_t *export_rules(ApiCall *call, GError **error)
{
    return document_at(call, version_argument(call, "version", rules_version(call->bot->config)), error);
}

static json_t *list_versions(ApiCall *call, GError **error)
{
    int64_t before = version_argument(call, "before", INT64_MAX);
    g_autoptr(GPtrArray) changes = rule_versions_list(call->bot->store, before, MAX_VERSIONS, error);
    return rows_to_json(changes);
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

/* [{"path", "before", "after"}]; by default, what the latest version changed. */
static json_t *compare_versions(ApiCall *call, GError **error)
{
    int64_t to = version_argument(call, "to", rules_version(call->bot->config));
    json_auto_t *before = document_at(call, version_argument(call, "from", MAX(to - 1, 1)), error);
    json_auto_t *after = before ? document_at(call, to, error) : NULL;
    json_t *changes = after ? json_array() : NULL;
    if (changes)
        add_differences(changes, "", before, after);
    return changes;
}

static bool replace_document(json_t *rules, const void *document, GError **error)
{
    json_auto_t *copy = json_deep_copy(document);
    if (!json_is_object(copy))
        return fail(error, ERROR_INVALID, "the rules must be a JSON object");
    json_object_clear(rules);
    return json_object_update(rules, copy) == 0;
}

static json_t *apply_rules(ApiCall *call, GError **error)
{
    json_t *document = json_object_get(call->args, "document");
    return grants_check_spellings(document, error) ? api_change_rules(call, replace_document, document, error) : NULL;
}

/* For the page: a browser's own parser would take the last of two equal keys without a word. */
static json_t *read_rules_file(ApiCall *call, GError **error)
{
    const char *base64 = json_require_text(call->args, "base64", error);
    gsize size = 0;
    guchar *data = base64 ? g_base64_decode(base64, &size) : NULL;
    g_autoptr(GBytes) content = g_bytes_new_take(data, size);
    return base64 ? rules_file_parse(content, error) : NULL;
}

typedef struct {
    json_t *document;
    bool with_access;
    json_t *access; /* receives what it would bring back */
} Restoring;

static bool restore_document(json_t *rules, const void *data, GError **error)
{
    const Restoring *restoring = data;
    if (!rules_complete(restoring->document, error))
        return false;
    json_auto_t *narrowed = json_deep_copy(restoring->document);
    json_auto_t *access = widening_withhold(rules, narrowed);
    json_array_extend(restoring->access, access);
    return replace_document(rules, restoring->with_access ? restoring->document : narrowed, error);
}

/* [{"kind", "what"}]: the access that restoring the version would bring back. */
static json_t *list_access(ApiCall *call, GError **error)
{
    json_auto_t *document = document_at(call, version_argument(call, "version", 0), error);
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return document && rules_complete(document, error) ? widening_withhold(rules->document, document) : NULL;
}

/* {"version"}, and that access, if there is any, as "withheld" or as "brought_back". */
static json_t *restore_version(ApiCall *call, GError **error)
{
    json_auto_t *document = document_at(call, version_argument(call, "version", 0), error);
    json_auto_t *access = json_array();
    Restoring restoring = {document, json_get_bool(call->args, "with_access", false), access};
    json_t *result = document ? api_change_rules(call, restore_document, &restoring, error) : NULL;
    if (result && json_array_size(access) > 0)
        json_object_set(result, restoring.with_access ? "brought_back" : "withheld", access);
    return result;
}

const ApiRoute version_routes[] = {
    {"rules.export", FOR_ADMINS, .run = export_rules},
    {"rules.versions", FOR_ADMINS, .run = list_versions},
    {"rules.compare", FOR_ADMINS, .run = compare_versions},
    {"rules.apply", FOR_ADMINS, "", .run = apply_rules},
    {"rules.parse", FOR_ADMINS, .run = read_rules_file},
    {"rules.access", FOR_ADMINS, .run = list_access},
    {"rules.restore", FOR_ADMINS, "version with_access", .run = restore_version},
    {0},
};
