#include "bot/conversation/turn.h"

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/store/outage.h"

enum { MAX_DETAIL = 200 };

static void show_progress(Turn *turn, const char *step, const char *detail, const char *outcome)
{
    g_autofree char *masked = detail ? secret_mask(detail) : NULL;
    g_autofree char *line = detail ? text_one_line(masked, MAX_DETAIL) : NULL;
    surface_progress(turn->conversations, turn->thread,
                     &(Progress){.turn = turn->id,
                                 .started_ms = turn->started_ms,
                                 .step = step,
                                 .detail = line,
                                 .plan = turn->plan,
                                 .outcome = outcome});
}

void turn_progress(Turn *turn, const char *step, const char *detail)
{
    show_progress(turn, step, detail, NULL);
}

void turn_progress_end(Turn *turn, const char *outcome)
{
    show_progress(turn, "Finished", NULL, outcome);
}

bool turn_is_suspended(const Turn *turn)
{
    g_autoptr(GError) reason = NULL;
    return !wait_check(turn->wait, &reason) && error_is(reason, ERROR_INTERRUPTED);
}

bool turn_awaits_store(const Turn *turn)
{
    return store_outage_failures() != turn->store_failures;
}

/* Someone who may not run code must not borrow the requester's right to: their message gets a turn of its own. */
static bool may_steer(Config *config, const Turn *turn, const json_t *message)
{
    const char *person = json_get_text(message, "person", "");
    return g_str_equal(json_get_text(message, "kind", ""), "words") &&
           (g_str_equal(person, turn->requester.id) ||
            authorize(config, NULL, ACTION_DIRECT_CODE, .principal = person));
}

json_t *turn_take_input(Store *store, Config *config, Turn *turn, bool steerable, GError **error)
{

    json_auto_t *unread = store_rows(store, error,
                                     "SELECT id, kind, state, person, name AS author, text, files, context,"
                                     " kind = 'words' AND (turn IS ?2 OR state = 'waiting') AS is_request FROM messages"
                                     " WHERE thread = ?1 AND state != 'read' AND kind != 'instant'"
                                     " ORDER BY is_request OR state = 'waiting', id",
                                     sql_int(turn->thread->id), sql_int(turn->id));
    json_auto_t *input = unread ? json_array() : NULL;
    bool in_order = steerable;
    for (size_t i = 0; i < json_array_size(unread); i++) {
        json_t *message = json_array_get(unread, i);
        if (g_str_equal(json_get_text(message, "state", ""), "waiting") &&
            !(in_order &= may_steer(config, turn, message)))
            continue;
        if (!store_exec(store, error, "UPDATE messages SET state = 'read', turn = coalesce(turn, ?) WHERE id = ?",
                        sql_int(turn->id), sql_int(json_get_int(message, "id", 0))))
            return NULL;
        json_array_append(input, message);
    }
    return json_steal(&input);
}

static void show_step(void *turn, const char *step, const char *detail)
{
    turn_progress(turn, step, detail);
}

Context turn_context(Turn *turn)
{
    return (Context){.principal = turn->requester,
                     .agent = turn->thread->agent,
                     .thread = turn->thread,
                     .workspace = &turn->thread->workspace,
                     .began_ms = turn->started_ms,
                     .wait = turn->wait,
                     .show_progress = show_step,
                     .progress_data = turn};
}
