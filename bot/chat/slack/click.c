/* Buttons. A click is the clicker sending the button's command to the thread. */
#include "bot/chat/slack/click.h"

#include <inttypes.h>

#include "base/error.h"
#include "bot/chat/slack/event.h"
#include "bot/store/slack_outbox.h"

enum { DOUBLE_CLICK_MS = 3000 };

char *click_value_for_post(int64_t post, size_t index)
{
    return g_strdup_printf("p%" PRId64 ".%zu", post, index);
}

char *click_value_for_stop(int64_t turn)
{
    return g_strdup_printf("t%" PRId64, turn);
}

/* `*button` stays NULL if the store knows of no such button in the channel of the click. */
static bool find_button(const Event *event, ButtonRow **button, GError **error)
{
    const char *value = event->row->address;
    char *rest = NULL;
    int64_t id = g_ascii_strtoll(value + 1, &rest, 10);
    if (value[0] == 't' && !slack_button_of_turn(event->store, id, button, error))
        return false;
    if (value[0] == 'p' && *rest == '.' &&
        !slack_button_of_post(event->store, id, g_ascii_strtoll(rest + 1, NULL, 10), button, error))
        return false;
    SlackThread thread = slack_thread_at(*button ? (*button)->address : "");
    if (!g_str_equal(thread.channel, event->payload.channel))
        g_clear_pointer(button, row_free);
    return true;
}

static bool refuse_unknown(const Event *event, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_NOT_FOUND,
         "that button no longer works: its thread has been deleted, or Thimble was restored from an older "
         "backup" NEXT_STEP "Mention Thimble and ask again.");
    return event_refuse(event, "click", reason, error);
}

/* `command` is NULL for an unknown button. */
static bool answer(Event *event, const char *command, GError **error)
{
    Quota quota = g_strcmp0(command, "stop") == 0 ? QUOTA_STOP : QUOTA_MESSAGE;
    bool admitted = false;
    if (!quotas_admit(event->quotas, event->row, quota, event->address, VERDICT_CLICK, &admitted, error) ||
        (admitted && !event_check_sender(event, VERDICT_CLICK, &admitted, error)))
        return false;
    if (!admitted)
        return true;
    return (command ? event_submit(event, command, NULL, NULL, NULL, error) : refuse_unknown(event, error)) &&
           event_finish(event, VERDICT_CLICK, error);
}

bool event_triage_click(Event *event, GError **error)
{
    g_autoptr(ButtonRow) button = NULL;
    bool repeated = false;
    if (!find_button(event, &button, error) ||
        !slack_events_clicked_before(event->store, event->row, DOUBLE_CLICK_MS, &repeated, error))
        return false;
    /* The thread already has the answer to a repeated click, and to the Stop of a turn that has ended. */
    if (repeated || (button ? button->spent : !event->payload.root))
        return event_finish(event, VERDICT_CLICK, error);
    g_autofree char *address =
        button ? g_strdup(button->address) : g_strjoin(":", event->payload.channel, event->payload.root, NULL);
    Event click = *event;
    click.address = address;
    return answer(&click, button ? button->command : NULL, error);
}
