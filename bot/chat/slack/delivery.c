#include "bot/chat/slack/delivery.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/click.h"
#include "bot/chat/slack/markdown.h"
#include "bot/chat/slack/outbox_machine.h"
#include "bot/chat/slack/upload.h"
#include "bot/chat/slack/withdrawal.h"
#include "bot/config/sign_in.h"
#include "bot/store/history.h"

/* Begins the key of the post that says that another was given up. */
#define POST_UNDELIVERED "undelivered-"

enum { MAX_BUTTONS = 25 };

typedef struct {
    DeliveryRequest request;
    SlackThread place;
    GStrv parts;
    DeliveryState state;
    int64_t tried_ms; /* of the earlier attempt */
    json_t *uploaded; /* this step's files, from slack_upload */
    char *link;       /* of the first file */
    GError *problem;  /* of the last action that failed */
} Delivery;

static void delivery_clear(Delivery *delivery)
{
    g_strfreev(delivery->parts);
    json_decref(delivery->uploaded);
    g_free(delivery->link);
    g_clear_error(&delivery->problem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Delivery, delivery_clear)

/* The note is {"step", "tried_ms"}, and for files also {"uploaded", "uploads"}. */
static bool write_note(const Delivery *delivery, GError **error)
{
    DeliveryRecord at = delivery->state.at;
    json_auto_t *note =
        json_pack("{sI sI sO* sI}", "step", (json_int_t)at.step, "tried_ms", (json_int_t)now_ms(), "uploaded",
                  at.uploads > 0 ? delivery->uploaded : NULL, "uploads", (json_int_t)at.uploads);
    return slack_outbox_note_attempt(delivery->request.store, delivery->request.post->id, note, error);
}

static bool parse_note(Delivery *delivery, json_t *note, DeliveryRecord *record, GError **error)
{
    json_int_t step = 0, tried_ms = 0, uploads = 0;
    json_t *uploaded = NULL;
    if (json_unpack(note, "{sI sI s?o s?I}", "step", &step, "tried_ms", &tried_ms, "uploaded", &uploaded, "uploads",
                    &uploads) < 0 ||
        step < 0 || uploads < 0 || (uploads > 0) != (json_array_size(uploaded) > 0))
        return fail(error, ERROR_INVALID, "the stored note of its last attempt is damaged");
    *record = (DeliveryRecord){(size_t)step, (unsigned)uploads};
    delivery->tried_ms = tried_ms;
    delivery->uploaded = json_incref(uploaded);
    return true;
}

static char *key_of_step(const OutgoingPost *post, size_t step)
{
    return g_strdup_printf("post-%" PRId64 "-%" PRId64 "-%zu", post->id, post->created_ms, step);
}

static char *part_key(const Delivery *delivery)
{
    return key_of_step(delivery->request.post, delivery->state.at.step);
}

/* The first message of a thread that Thimble starts is its root. */
static bool note_sent(Delivery *delivery, const char *ts, GError **error)
{
    SlackThread *place = &delivery->place;
    if (*place->root)
        return true;
    if (slack_ts_us(ts) == 0)
        return fail(error, ERROR_UNAVAILABLE, "Slack did not say which message the post became");
    g_strlcpy(place->root, ts, sizeof place->root);
    g_autofree char *address = g_strjoin(":", place->channel, ts, NULL);
    g_autofree char *link = slack_thread_link(delivery->request.api, place);
    return thread_place(delivery->request.store, delivery->request.thread->id, address, link, error);
}

static bool find_part(Delivery *delivery, bool *found, GError **error)
{
    SlackApi *api = delivery->request.api;
    g_autofree char *key = part_key(delivery);
    g_autofree char *ts = NULL;
    bool searched =
        wait_sleep(slack_settling_s(api, delivery->tried_ms), api->wait, error) &&
        slack_find_post(api, &delivery->place, key, delivery->request.post->created_ms, PRIORITY_URGENT, &ts, error);
    *found = ts != NULL;
    return searched && (!ts || note_sent(delivery, ts, error));
}

static json_t *render_buttons(const OutgoingPost *post)
{
    json_t *elements = json_array();
    for (size_t i = 0; i < MIN(json_array_size(post->buttons), MAX_BUTTONS); i++) {
        const json_t *button = json_array_get(post->buttons, i);
        g_autofree char *value = click_value_for_post(post->id, i);
        json_array_append_new(
            elements, slack_button(json_get_text(button, "label", ""), value, json_get_text(button, "style", NULL)));
    }
    return elements;
}

static char *member_to_notify(const char *key)
{
    if (!g_str_has_prefix(key, POST_NOTIFY SLACK_PERSON))
        return NULL;
    const char *member = key + strlen(POST_NOTIFY SLACK_PERSON);
    return g_strndup(member, strspn(member, G_CSET_A_2_Z G_CSET_DIGITS));
}

static bool send_part(Delivery *delivery, GError **error)
{
    size_t step = delivery->state.at.step;
    g_autofree char *key = part_key(delivery);
    json_auto_t *buttons = step + 1 == delivery->state.parts ? render_buttons(delivery->request.post) : NULL;
    const char *part = delivery->parts[step] ? delivery->parts[step] : "";
    const DeliveryRequest *request = &delivery->request;
    g_autoptr(Secret) token = NULL;
    if (g_str_has_prefix(request->post->key, POST_PRIVATE) && step + 1 == delivery->state.parts &&
        !(token = sign_in_issue(request->store, request->api->config, SIGN_IN_LINK, request->thread->requester, error)))
        return false;
    g_autoptr(Secret) text = g_strconcat(part, token, NULL);
    g_autofree char *member = step == 0 ? member_to_notify(request->post->key) : NULL;
    SlackPart message = {key,
                         text,
                         .notify = member,
                         .above = g_str_has_prefix(request->post->key, POST_RECEIPT) ? POST_RECEIPT_SEAL : NULL,
                         .below = step + 1 == delivery->state.parts ? request->post->record : NULL,
                         .buttons = buttons};
    g_autofree char *ts = slack_post_markdown(request->api, &delivery->place, &message, PRIORITY_URGENT, error);
    return ts && note_sent(delivery, ts, error);
}

static size_t first_file(const Delivery *delivery)
{
    return (delivery->state.at.step - delivery->state.parts) * SLACK_FILES_PER_MESSAGE;
}

static bool upload_batch(Delivery *delivery, GError **error)
{
    const DeliveryRequest *request = &delivery->request;
    size_t first = first_file(delivery);
    json_auto_t *files = json_array();
    for (size_t i = first; i < MIN(json_array_size(request->post->files), first + SLACK_FILES_PER_MESSAGE); i++)
        json_array_append(files, json_array_get(request->post->files, i));
    json_decref(delivery->uploaded);
    delivery->uploaded = slack_upload(request->api, request->store, files, request->last_try, error);
    return delivery->uploaded != NULL;
}

static bool await_share(Delivery *delivery, bool *shared, GError **error)
{
    if (!slack_await_share(delivery->request.api, &delivery->place, delivery->uploaded, shared, error))
        return false;
    if (!*shared)
        fail(error, ERROR_NOT_FOUND, "Slack took it twice but never showed it");
    else if (!delivery->link)
        delivery->link = g_strdup(json_get_text(json_array_get(delivery->uploaded, 0), "link", NULL));
    return true;
}

static void record_failure(const Delivery *delivery)
{
    const DeliveryRequest *request = &delivery->request;
    g_assert(delivery->problem); /* the machine gives up only after a failure */
    log_error("a post to Slack's thread %s was given up: %s", request->thread->address, delivery->problem->message);
    history_record(request->store, &(HistoryEntry){.thread = request->thread->id,
                                                   .actor = "thimble",
                                                   .action = "slack.post",
                                                   .subject = request->post->key,
                                                   .refusal = delivery->problem});
}

static bool skip_files(Delivery *delivery, GError **error)
{
    const DeliveryRequest *request = &delivery->request;
    size_t first = first_file(delivery);
    fail_prefix(&delivery->problem, "could not upload %s",
                json_get_text(json_array_get(request->post->files, first), "name", "a file"));
    fail_next_step(&delivery->problem,
                   "Ask for it in another form, or ask the operator whether Slack or a firewall restricts uploads.");
    record_failure(delivery);
    g_autofree char *key = g_strdup_printf("upload-%" PRId64 "-%zu", request->post->id, first);
    return post_refusal(request->conversations, request->thread, key, delivery->problem, error);
}

/* A thread that takes no posts cannot be told, and a notice that fails gets no notice of its own. */
static bool give_up(Delivery *delivery, GError **error)
{
    const DeliveryRequest *request = &delivery->request;
    record_failure(delivery);
    bool can_tell = *delivery->place.root && !error_is(delivery->problem, ERROR_PERMISSION_DENIED) &&
                    !g_str_has_prefix(request->post->key, POST_UNDELIVERED);
    g_autoptr(GError) notice = g_error_copy(delivery->problem);
    fail_prefix(&notice, "a reply could not be posted here");
    fail_next_step(&notice, "Ask for it again, or in another form. The admin page shows the reply.");
    g_autofree char *key = g_strdup_printf(POST_UNDELIVERED "%" PRId64, request->post->id);
    return (!can_tell || post_refusal(request->conversations, request->thread, key, notice, error)) &&
           slack_outbox_finish(request->store, request->post->id, delivery->link, delivery->problem, error);
}

/* Clears `*present` if it looked for something in vain. */
static bool perform(Delivery *delivery, bool *present, GError **error)
{
    const DeliveryRequest *request = &delivery->request;
    switch (delivery->state.action) {
    case DELIVERY_SEARCH:
        return find_part(delivery, present, error);
    case DELIVERY_RECORD:
        return write_note(delivery, error);
    case DELIVERY_SEND:
        return send_part(delivery, error);
    case DELIVERY_UPLOAD:
        return upload_batch(delivery, error);
    case DELIVERY_SHARE:
    case DELIVERY_SHARE_AGAIN:
        return slack_share(request->api, &delivery->place, delivery->uploaded, error);
    case DELIVERY_AWAIT_SHARE:
        return await_share(delivery, present, error);
    case DELIVERY_SKIP_FILES:
        return skip_files(delivery, error);
    case DELIVERY_GIVE_UP:
        return give_up(delivery, error);
    case DELIVERY_FINISH:
        return slack_outbox_finish(request->store, request->post->id, delivery->link, NULL, error);
    default:
        g_assert_not_reached();
    }
}

static bool start(Delivery *delivery, GError **error)
{
    const OutgoingPost *post = delivery->request.post;
    if (g_str_has_prefix(post->key, POST_PRIVATE) && !thread_is_direct(delivery->request.thread))
        return fail(error, ERROR_PERMISSION_DENIED, "a sign-in link goes only to a direct message");
    DeliveryRecord record = {0};
    if (post->delivery && !parse_note(delivery, post->delivery, &record, error))
        return false;
    g_autofree char *safe = markdown_defuse(post->text);
    delivery->parts = markdown_split(safe, SLACK_PART_BYTES);
    size_t parts = MAX(g_strv_length(delivery->parts), json_array_size(post->buttons) > 0 || post->record);
    size_t batches = (json_array_size(post->files) + SLACK_FILES_PER_MESSAGE - 1) / SLACK_FILES_PER_MESSAGE;
    delivery->state = delivery_start(parts, batches, post->delivery ? &record : NULL);
    return true;
}

/* Before the post that says so. */
static bool remove_withdrawn(const Delivery *delivery, GError **error)
{
    const DeliveryRequest *request = &delivery->request;
    g_autoptr(OutgoingPost) withdrawn = NULL;
    if (g_str_has_suffix(request->post->key, POST_WITHDRAWAL) &&
        !slack_outbox_withdrawn_by(request->store, request->post->id, &withdrawn, error))
        return false;
    g_autofree char *key = withdrawn ? key_of_step(withdrawn, 0) : NULL;
    return !withdrawn ||
           slack_withdraw(request->api, &delivery->place, key, withdrawn->created_ms,
                          json_object_get(withdrawn->delivery, "uploaded"), error) ||
           fail_prefix(error, "deleting a withdrawn picture");
}

/* The history already has the refusal of the first post. */
static bool drop_without_root(const DeliveryRequest *request, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_NOT_FOUND,
         "Slack refused the first post of this thread" NEXT_STEP "Invite Thimble to the channel, or name another.");
    return slack_outbox_finish(request->store, request->post->id, NULL, reason, error);
}

bool deliver_post(const DeliveryRequest *request, GError **error)
{
    bool lacks_root = false;
    if (!thread_is_placed(request->thread) &&
        !slack_outbox_has_earlier(request->store, request->thread->id, request->post->id, &lacks_root, error))
        return false;
    if (lacks_root)
        return drop_without_root(request, error);
    g_auto(Delivery) delivery = {.request = *request, .place = slack_thread_at(request->thread->address)};
    delivery.place.person = request->thread->requester;
    if (!remove_withdrawn(&delivery, &delivery.problem))
        return slack_may_retry(delivery.problem) ? fail_take(error, &delivery.problem) : give_up(&delivery, error);
    if (!start(&delivery, &delivery.problem))
        return give_up(&delivery, error);
    while (!delivery_is_final(delivery.state)) {
        g_autoptr(GError) problem = NULL;
        bool present = true;
        AttemptResult result = perform(&delivery, &present, &problem) ? (present ? ATTEMPT_OK : ATTEMPT_ABSENT)
                               : slack_may_retry(problem)             ? ATTEMPT_UNCERTAIN
                                                                      : ATTEMPT_REFUSED;
        if (problem) {
            g_clear_error(&delivery.problem);
            delivery.problem = g_steal_pointer(&problem);
        }
        delivery.state = delivery_next(delivery.state, result);
    }
    return delivery.state.action == DELIVERY_DONE || fail_take(error, &delivery.problem);
}
