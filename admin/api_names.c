/* Routes for the names of people and channels. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/chat/slack/messages.h"
#include "bot/store/names.h"

enum { MAX_FOUND = 20, MAX_IDS = 5000, MAX_LOOKUPS = 20, LOOKUPS_S = 15 };

/* {"kind": "people" or "channels", "text"} gives {"names", "complete"}. Until it is complete, asking again finds more.
 */
static json_t *search_names(ApiCall *call, GError **error)
{
    const char *kind = json_get_text(call->args, "kind", "");
    bool people = g_str_equal(kind, "people");
    if (!people && !g_str_equal(kind, "channels"))
        return or_null(fail(error, ERROR_INVALID, "the kind must be people or channels"));
    bool complete = directory_refresh(call->bot->directory, people, call->wait);
    g_autoptr(GPtrArray) found =
        names_search(call->bot->store, people, json_get_text(call->args, "text", ""), MAX_FOUND, error);
    return found ? json_pack("{s:o, s:b}", "names", rows_to_json(found), "complete", complete) : NULL;
}

/* JSON null if Slack knows none, and NULL if nothing can be said. */
static json_t *find_name(ApiCall *call, const char *id, int *lookups, Wait wait)
{
    bool person = g_str_has_prefix(id, SLACK_PERSON);
    if (!person && !g_ascii_isupper(*id))
        return NULL;
    if (!person)
        directory_refresh(call->bot->directory, false, wait);
    g_autoptr(Name) stored = name_find(call->bot->store, id);
    g_autoptr(GError) problem = NULL;
    /* A channel that the bot is no longer in may be gone. */
    bool asks = (!stored || (!person && !stored->offered)) && (*lookups)++ < MAX_LOOKUPS;
    g_autoptr(Name) fresh =
        asks && directory_look_up(call->bot->directory, id, wait, &problem) ? name_find(call->bot->store, id) : NULL;
    if (error_is(problem, ERROR_NOT_FOUND))
        return json_null();
    return fresh || stored ? row_to_json(fresh ?: stored) : NULL;
}

/* {"ids"} gives {ID: name or null}. */
static json_t *get_names(ApiCall *call, GError **error)
{
    const json_t *ids = json_object_get(call->args, "ids");
    if (!json_is_array(ids) || json_array_size(ids) > MAX_IDS)
        return or_null(fail(error, ERROR_INVALID, "'ids' must be a list of at most %d", MAX_IDS));
    json_t *names = json_object();
    Wait wait = wait_within(call->wait, LOOKUPS_S);
    int lookups = 0;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i)) ?: "";
        json_object_set_new(names, id, find_name(call, id, &lookups, wait));
    }
    return names;
}

const ApiRoute name_routes[] = {
    {"names.get", FOR_ADMINS, .run = get_names, .about = "Look up the names of people and channels",
     .gives = "an object that has, under each id, its `name` and `note`, or null if Slack knows none",
     .arguments =
         ARGUMENTS({"ids", ARG_TEXTS | ARG_REQUIRED, "up to 5,000 ids, as in the rules: `slack:U01` or `C01`"})},
    {"names.search", FOR_ADMINS, .run = search_names, .about = "Search for people or channels by name",
     .gives = "up to 20 `names`, and whether the list is `complete`; until it is, asking again finds more",
     .arguments = ARGUMENTS({"kind", ARG_TEXT | ARG_REQUIRED, "`people` or `channels`"},
                            {"text", ARG_TEXT, "the words to look for"})},
    {0},
};
