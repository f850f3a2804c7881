/* Buttons. A click is the clicker sending the button's command to the thread. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/chat/slack/event.h"
#include "bot/store/store.h"

enum { DOUBLE_CLICK_MS = 3000 };

char *click_value_for_post(int64_t post, size_t index)
{
    return g_strdup_printf("p%" PRId64 ".%zu", post, index);
}

char *click_value_for_stop(int64_t turn)
{
    return g_strdup_printf("t%" PRId64, turn);
}

/* {"address", "command"}, or JSON null for a button that is unknown or whose turn is over. */
static json_t *find_button(const Event *event, GError **error)
{
    const char *value = event->address;
    char *rest = NULL;
    int64_t id = g_ascii_strtoll(value + 1, &rest, 10);
    if (value[0] == 't')
        return store_row(event->chat->store, error,
                         "SELECT address, 'stop' AS command FROM turns JOIN threads ON threads.id = turns.thread"
                         " WHERE turns.id = ? AND outcome IS NULL AND surface = 'slack'",
                         sql_int(id));
    if (value[0] != 'p' || *rest != '.')
        return json_null();
    return store_row(event->chat->store, error,
                     "SELECT address, json_extract(button.value, '$.command') AS command"
                     " FROM posts JOIN threads ON threads.id = posts.thread, json_each(posts.buttons) AS button"
                     " WHERE posts.id = ? AND button.key = ? AND posts.surface = 'slack'",
                     sql_int(id), sql_int(g_ascii_strtoll(rest + 1, NULL, 10)));
}

static bool send_command(const Event *event, const char *address, const char *command, GError **error)
{
    bool allowed = false;
    if (!event_check_rate(event, address, g_str_equal(command, "stop"), &allowed, error))
        return false;
    if (!allowed)
        return true;

    g_autoptr(GError) problem = NULL;
    json_t *person = people_admit(event->people, event->user, &problem);
    if (!person && event_should_retry(event, problem))
        return fail_take(error, &problem);
    if (!person)
        return event_refuse(event, address, "click", problem, error);
    json_object_set_new(event->payload, "person", person);
    Event message = *event;
    message.address = address;
    return event_submit(&message, command, NULL, NULL, NULL, error);
}

bool event_judge_click(const Event *event, GError **error)
{
    json_auto_t *button = find_button(event, error);
    if (!button)
        return false;
    json_auto_t *twin =
        store_row(event->chat->store, error,
                  "SELECT 1 FROM slack_events WHERE address = ? AND user = ? AND id < ? AND received_ms > ?",
                  sql_text(event->address), sql_text(event->user), sql_int(event->id),
                  sql_int(event->received_ms - DOUBLE_CLICK_MS));
    if (!twin)
        return false;
    const char *address = json_get_text(button, "address", "");
    const char *command = json_get_text(button, "command", NULL);
    SlackThread thread = slack_thread_at(address);
    bool counts =
        command && json_is_null(twin) && g_str_equal(thread.channel, json_get_text(event->payload, "channel", ""));
    return (!counts || send_command(event, address, command, error)) && event_finish(event, "click", error);
}
