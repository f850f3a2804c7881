/* A post is a row of steps: its text, part by part, then its files, ten at a time. Before a step can take effect,
 * `delivery` is set to {"step", "tried_ms", "uploaded", "uploads"}, which says that all earlier steps are done and that
 * this one may be. */
#include "bot/chat/slack/delivery.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/markdown.h"
#include "bot/chat/slack/retry.h"
#include "bot/chat/slack/upload.h"
#include "bot/conversation/posts.h"
#include "bot/store/history.h"

enum { MAX_BUTTONS = 25, MAX_UPLOADS = 2 };

typedef struct {
    SlackApi *api;
    const Thread *thread;
    SlackThread place;
    const json_t *post;
    int64_t id;
    size_t step;
    const json_t *earlier; /* the note of an earlier attempt at this step, or NULL */
    bool last_try;
    json_t *outcome; /* the last note: {"link": of the first file, "refusal"} */
} Delivery;

static bool note_attempt(const Delivery *delivery, json_t *uploaded, int64_t uploads, GError **error)
{
    json_auto_t *note = json_pack("{sI sI sO* sI}", "step", (json_int_t)delivery->step, "tried_ms",
                                  (json_int_t)now_ms(), "uploaded", uploaded, "uploads", (json_int_t)uploads);
    return store_exec(delivery->api->chat->store, error, "UPDATE posts SET delivery = ? WHERE id = ?", sql_json(note),
                      sql_int(delivery->id));
}

static json_t *render_buttons(const Delivery *delivery)
{
    const json_t *buttons = json_object_get(delivery->post, "buttons");
    json_t *elements = json_array();
    for (size_t i = 0; i < MIN(json_array_size(buttons), MAX_BUTTONS); i++) {
        const json_t *button = json_array_get(buttons, i);
        g_autofree char *value = click_value_for_post(delivery->id, i);
        json_array_append_new(
            elements, slack_button(json_get_text(button, "label", ""), value, json_get_text(button, "style", NULL)));
    }
    return elements;
}

static bool send_part(const Delivery *delivery, const char *part, bool last, GError **error)
{
    SlackApi *api = delivery->api;
    int64_t created_ms = json_get_int(delivery->post, "created_ms", 0);
    g_autofree char *key =
        g_strdup_printf("post-%" PRId64 "-%" PRId64 "-%zu", delivery->id, created_ms, delivery->step);
    g_autofree char *found = NULL;
    if (delivery->earlier &&
        !(wait_sleep(slack_settling_s(api->chat, json_get_int(delivery->earlier, "tried_ms", 0)), api->wait, error) &&
          slack_find_post(api, &delivery->place, key, created_ms, PACE_URGENT, &found, error)))
        return false;
    json_auto_t *buttons = last ? render_buttons(delivery) : NULL;
    return found || (note_attempt(delivery, NULL, 0, error) &&
                     slack_post_markdown(api, &delivery->place, key, part, buttons, error));
}

static bool await_share(const Delivery *delivery, json_t *uploaded, bool *shared, GError **error)
{
    if (!slack_await_share(delivery->api, &delivery->place, uploaded, shared, error))
        return false;
    if (*shared && !json_object_get(delivery->outcome, "link"))
        json_object_set(delivery->outcome, "link", json_object_get(json_array_get(uploaded, 0), "link"));
    return true;
}

/* Waiting for the share keeps later posts behind it, and notices one that Slack accepts and then never makes. */
static bool send_files(const Delivery *delivery, const json_t *files, GError **error)
{
    SlackApi *api = delivery->api;
    bool shared = false;
    json_t *earlier = json_object_get(delivery->earlier, "uploaded");
    if (earlier) {
        /* Slack refuses this if the first call did arrive, and then the file's own record tells. */
        g_autoptr(GError) problem = NULL;
        if (!slack_share(api, &delivery->place, earlier, &problem) && slack_may_retry(problem))
            return fail_take(error, &problem);
        if (!await_share(delivery, earlier, &shared, error))
            return false;
    }
    for (int64_t uploads = json_get_int(delivery->earlier, "uploads", 0); !shared && uploads < MAX_UPLOADS; uploads++) {
        json_auto_t *uploaded = slack_upload(api, files, delivery->last_try, error);
        if (!uploaded || !note_attempt(delivery, uploaded, uploads + 1, error) ||
            !slack_share(api, &delivery->place, uploaded, error) || !await_share(delivery, uploaded, &shared, error))
            return false;
    }
    return shared || fail(error, ERROR_NOT_FOUND, "Slack took it twice but never showed it");
}

static void record_failure(const Delivery *delivery, const GError *problem)
{
    log_error("a post to Slack's thread %s was given up: %s", delivery->thread->address, problem->message);
    history_record(delivery->api->chat->store, &(HistoryEntry){.thread = delivery->thread->id,
                                                               .actor = "thimble",
                                                               .action = "slack.post",
                                                               .subject = json_get_text(delivery->post, "key", ""),
                                                               .refusal = problem});
}

static bool send_batch(const Delivery *delivery, size_t first, GError **error)
{
    const json_t *all = json_object_get(delivery->post, "files");
    json_auto_t *files = json_array();
    for (size_t i = first; i < MIN(json_array_size(all), first + SLACK_FILES_PER_MESSAGE); i++)
        json_array_append(files, json_array_get(all, i));
    g_autoptr(GError) problem = NULL;
    if (send_files(delivery, files, &problem))
        return true;
    if (slack_may_retry(problem))
        return fail_take(error, &problem);
    fail_prefix(&problem, "could not upload %s", json_get_text(json_array_get(files, 0), "name", "a file"));
    fail_next_step(&problem,
                   "Ask for it in another form, or ask the operator whether Slack or a firewall restricts uploads.");
    record_failure(delivery, problem);
    g_autofree char *key = g_strdup_printf("upload-%" PRId64 "-%zu", delivery->id, first);
    return post_refusal(delivery->api->chat->conversations, delivery->thread, key, problem, error);
}

static bool send_steps(Delivery *delivery, GError **error)
{
    if (g_str_has_prefix(json_get_text(delivery->post, "key", ""), POST_PRIVATE) && !thread_is_direct(delivery->thread))
        return fail(error, ERROR_PERMISSION_DENIED, "a sign-in link goes only to a direct message");
    g_autofree char *safe = markdown_defuse(json_get_text(delivery->post, "text", ""));
    g_auto(GStrv) parts = markdown_split(safe, SLACK_PART_BYTES);
    size_t texts = MAX(g_strv_length(parts), json_array_size(json_object_get(delivery->post, "buttons")) > 0);
    size_t files = json_array_size(json_object_get(delivery->post, "files"));
    size_t steps = texts + (files + SLACK_FILES_PER_MESSAGE - 1) / SLACK_FILES_PER_MESSAGE;
    for (size_t step = delivery->step; step < steps; step = ++delivery->step, delivery->earlier = NULL)
        if (!(step < texts ? send_part(delivery, parts[step] ? parts[step] : "", step + 1 == texts, error)
                           : send_batch(delivery, (step - texts) * SLACK_FILES_PER_MESSAGE, error)))
            return false;
    return true;
}

bool deliver_post(SlackApi *api, const Thread *thread, const json_t *post, unsigned failures, GError **error)
{
    const json_t *note = json_object_get(post, "delivery");
    json_auto_t *outcome = json_object();
    Delivery delivery = {.api = api,
                         .outcome = outcome,
                         .thread = thread,
                         .place = slack_thread_at(thread->address),
                         .post = post,
                         .id = json_get_int(post, "id", 0),
                         .step = (size_t)json_get_int(note, "step", 0),
                         .earlier = json_is_object(note) ? note : NULL,
                         .last_try = failures >= PATIENT_TRIES};
    g_autoptr(GError) problem = NULL;
    if (!send_steps(&delivery, &problem) && slack_may_retry(problem))
        return fail_take(error, &problem);
    if (problem) {
        record_failure(&delivery, problem);
        json_object_set_new(outcome, "refusal", error_to_json(problem));
    }
    return store_exec(api->chat->store, error, "UPDATE posts SET delivery = ?, delivered_ms = ? WHERE id = ?",
                      sql_json(outcome), sql_int(now_ms()), sql_int(delivery.id));
}
