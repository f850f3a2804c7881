/* Routes for the rules as one document, and for its versions. */
#include <inttypes.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/config/grants.h"
#include "bot/config/merge.h"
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

/* {"version", "document"}, which belong together: a change to what it shows names that version as its base. */
static json_t *get_rules(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return json_pack("{s:I, s:O}", "version", (json_int_t)rules->version, "document", rules->document);
}

static json_t *list_versions(ApiCall *call, GError **error)
{
    int64_t before = version_argument(call, "before", INT64_MAX);
    g_autoptr(GPtrArray) changes = rule_versions_list(call->bot->store, before, MAX_VERSIONS, error);
    return rows_to_json(changes);
}

/* [{"path", "before", "after"}]; by default, what the latest version changed. */
static json_t *compare_versions(ApiCall *call, GError **error)
{
    int64_t to = version_argument(call, "to", rules_version(call->bot->config));
    json_auto_t *before = document_at(call, version_argument(call, "from", MAX(to - 1, 1)), error);
    json_auto_t *after = before ? document_at(call, to, error) : NULL;
    return after ? rules_differences(before, after) : NULL;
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
    call->write.from_the_past = !json_object_get(document, "format");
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
    Store *store;
    int64_t undone; /* if not 0, only what this version changed goes back */
    json_t *access; /* receives what it would bring back */
} Restoring;

static bool restore_document(json_t *rules, const void *data, GError **error)
{
    const Restoring *restoring = data;
    json_auto_t *whole = json_deep_copy(restoring->undone ? rules : restoring->document);
    if (!(restoring->undone ? rules_edit_from(restoring->store, restoring->undone, whole, replace_document,
                                              restoring->document, error)
                            : rules_complete(whole, error)))
        return false;
    json_auto_t *narrowed = json_deep_copy(whole);
    json_auto_t *access = widening_withhold(rules, narrowed);
    json_array_clear(restoring->access);
    json_array_extend(restoring->access, access);
    return replace_document(rules, restoring->with_access ? whole : narrowed, error);
}

/* {"version"}, and that access, if there is any, as "withheld" or as "brought_back". */
static json_t *go_back(ApiCall *call, int64_t version, int64_t undone, GError **error)
{
    json_auto_t *document = document_at(call, version, error);
    json_auto_t *access = json_array();
    Restoring restoring = {document, json_get_bool(call->args, "with_access", false), call->bot->store, undone, access};
    call->write.from_the_past = true;
    json_t *result = document ? api_change_rules(call, restore_document, &restoring, error) : NULL;
    if (json_array_size(access) > 0)
        json_object_set(call->write.preview ? *call->write.preview : result,
                        restoring.with_access ? "brought_back" : "withheld", access);
    return result;
}

static json_t *restore_version(ApiCall *call, GError **error)
{
    return go_back(call, version_argument(call, "version", 0), 0, error);
}

static json_t *undo_version(ApiCall *call, GError **error)
{
    int64_t version = version_argument(call, "version", 0);
    if (version < 2)
        return or_null(fail(error, ERROR_INVALID,
                            "name a version after the first" NEXT_STEP "`thimble rules versions` lists them."));
    return go_back(call, version - 1, version, error);
}

const ApiRoute version_routes[] = {
    {"rules.export", FOR_ADMINS, .run = export_rules, .about = "Export the rules", .gives = "the rules document",
     .arguments = ARGUMENTS({"version", ARG_NUMBER, "an earlier version, instead of the one in force"})},
    {"rules.get", FOR_ADMINS, .run = get_rules, .about = "Show the rules in force with their version",
     .gives = "the `version` and the `document`"},
    {"rules.versions", FOR_ADMINS, .run = list_versions, .about = "List the versions of the rules, newest first",
     .gives = "a list of up to 200 versions, each with who made it and what it changed",
     .arguments = ARGUMENTS({"before", ARG_NUMBER, "only versions before this one"})},
    {"rules.compare", FOR_ADMINS, .run = compare_versions, .about = "Compare two versions of the rules",
     .gives = "a list with each difference's `path`, `before` and `after`",
     .arguments = ARGUMENTS({"from", ARG_NUMBER, "the earlier version; by default the one before `to`"},
                            {"to", ARG_NUMBER, "the later version; by default the one in force"})},
    {"rules.apply", FOR_ADMINS, "", .run = apply_rules, .previews = true, .about = "Replace the rules with a document",
     .gives = "the new `version` of the rules",
     .arguments = ARGUMENTS({"document", ARG_OBJECT | ARG_REQUIRED, "the rules, as `rules.export` gives them"})},
    {"rules.parse", FOR_ADMINS, .run = read_rules_file,
     .about = "Read a rules file as `thimble rules apply` would, without applying it", .gives = "the document",
     .arguments = ARGUMENTS({"base64", ARG_TEXT | ARG_REQUIRED, "the file's bytes, in Base64"})},
    {"rules.restore", FOR_ADMINS, "version with_access", .run = restore_version, .previews = true,
     .about = "Make an earlier version of the rules the new one",
     .gives = "the new `version`, and any access that was `withheld` or `brought_back`",
     .arguments = ARGUMENTS({"version", ARG_NUMBER | ARG_REQUIRED, "the version to restore"},
                            {"with_access", ARG_SWITCH, "also bring back access that the rules in force do not give"})},
    {"rules.undo", FOR_ADMINS, "version with_access", .run = undo_version, .previews = true,
     .about = "Take back what one version changed, leaving later changes alone", .gives = "the same as `rules.restore`",
     .arguments = ARGUMENTS({"version", ARG_NUMBER | ARG_REQUIRED, "the version to take back"},
                            {"with_access", ARG_SWITCH, "also bring back access that the rules in force do not give"})},
    {0},
};
