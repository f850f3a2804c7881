#include "bot/config/slack_ids.h"

#include <string.h>

#include "base/error_field.h"
#include "base/json.h"

enum { SHORTEST_OF_LETTERS = 9 };

typedef struct {
    const char *prefix, *initials, *what;
} Kind;

static const Kind channel = {"", "CG", "a Slack channel's id, such as C0123456789"};
static const Kind conversation = {"", "CGD", "a Slack channel's id, such as C0123456789"};
static const Kind member = {"slack:", "UW", "a Slack member's id, such as U0123456789"};

/* Nearly every id has a digit, which tells it from a name such as GENERAL. */
static bool check_id(const Kind *kind, const char *text, const char *field, GError **error)
{
    const char *id = text + strlen(kind->prefix);
    if (g_str_equal(id, "*") ||
        (strchr(kind->initials, *id) && (strpbrk(id, "0123456789") || strlen(id) >= SHORTEST_OF_LETTERS)))
        return true;
    fail(error, ERROR_INVALID,
         "'%s' cannot be %s" NEXT_STEP "Pick it from the list on the admin page, or copy the id from Slack.", id,
         kind->what);
    return fail_field(error, field);
}

static bool check_keys(const Kind *kind, const json_t *before, json_t *after, const char *field, GError **error)
{
    for (void *each = json_object_iter(after); each; each = json_object_iter_next(after, each))
        if (!json_object_get(before, json_object_iter_key(each)) &&
            !check_id(kind, json_object_iter_key(each), field, error))
            return false;
    return true;
}

static bool check_list(const json_t *before, const json_t *after, const char *name, GError **error)
{
    const json_t *ids = json_object_get(after, name);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        if (!check_id(&channel, id, name, NULL) && !json_array_has_text(json_object_get(before, name), id))
            return check_id(&channel, id, name, error);
    }
    return true;
}

static bool check_automations(const json_t *before, json_t *after, GError **error)
{
    for (void *each = json_object_iter(after); each; each = json_object_iter_next(after, each)) {
        const char *id = json_get_text(json_object_iter_value(each), "channel", "");
        if (!g_str_equal(json_get_text(json_object_get(before, json_object_iter_key(each)), "channel", ""), id) &&
            !check_id(&channel, id, "channel", error))
            return false;
    }
    return true;
}

bool slack_ids_check(const json_t *before, const json_t *after, GError **error)
{
    const char *name = NULL;
    json_t *agent = NULL;
    json_object_foreach (json_object_get(after, "agents"), name, agent) {
        const json_t *was = json_object_get(json_object_get(before, "agents"), name);
        if (!check_list(was, agent, "channels", error) || !check_list(was, agent, "allow_outsiders", error))
            return false;
    }
    return check_automations(json_object_get(before, "schedules"), json_object_get(after, "schedules"), error) &&
           check_automations(json_object_get(before, "alerts"), json_object_get(after, "alerts"), error) &&
           check_keys(&conversation, json_object_get(before, "channels"), json_object_get(after, "channels"), "channel",
                      error) &&
           check_keys(&member, json_object_get(before, "people"), json_object_get(after, "people"), "person", error);
}
