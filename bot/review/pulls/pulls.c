#include "bot/review/pulls/pulls.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/secret.h"
#include "bot/review/pulls/description.h"
#include "bot/review/pulls/followed.h"
#include "bot/review/pulls/template.h"

enum { LOOK_TIMEOUT_S = 10 };

/* The columns of a new row, but for those that the forge gives. */
static json_t *plan_row(Pulls *pulls, Context *context, Source *source, const ForgePull *pull, const char *footnote,
                        const char *call, GString *out, GError **error)
{
    const Principal *person = &context->principal;
    json_auto_t *known =
        store_row(pulls->store, error, "SELECT 1 FROM pulls WHERE mirror = ? AND branch = ? AND state = 'open'",
                  sql_text(source->mirror), sql_text(pull->head));
    if (!known)
        return NULL;
    bool is_new = json_is_null(known) && source->forge;
    g_autofree char *body =
        is_new ? template_apply(pulls, context, source, pull->body, call, out, error) : g_strdup(pull->body);
    if (!body)
        return NULL;
    g_autofree char *summary = secret_mask(body);
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:s?}", "base", pull->base, "repo", source->grant->name, "mirror",
                     source->mirror, "branch", pull->head, "requester",
                     json_text(text_is_empty(person->name) ? person->id : person->name), "summary", json_text(summary),
                     "footnote", footnote);
}

/* A call with no body leaves the summary as it is. */
static json_t *store_pull(Pulls *pulls, const Context *context, const json_t *planned, const json_t *opened,
                          const char *record, GError **error)
{
    return store_row(
        pulls->store, error,
        "INSERT INTO pulls (thread, repo, mirror, branch, base, requester, summary, footnote, number, url, record,"
        " polled_ms, active_ms) VALUES (?1, ?2 ->> 'repo', ?2 ->> 'mirror', ?2 ->> 'branch', ?2 ->> 'base',"
        " ?2 ->> 'requester', ?2 ->> 'summary', ?2 ->> 'footnote', ?3 ->> 'number', ?3 ->> 'url', ?4, ?5, ?5)"
        " ON CONFLICT (mirror, number) DO UPDATE SET state = 'open', settled = 0, footnote = excluded.footnote,"
        " revised = revised OR excluded.summary NOT IN ('', summary),"
        " summary = coalesce(nullif(excluded.summary, ''), summary) RETURNING id",
        sql_int(context->thread->id), sql_json(planned), sql_json(opened), sql_text(record), sql_int(now_ms()));
}

static bool offer_button(const Followed *pull, GError **error)
{
    g_autofree char *text = g_strdup_printf("%s is a draft.", pull->link);
    json_auto_t *buttons =
        json_pack("[{s:s, s:o, s:s}]", "label", "Ready for review", "command",
                  json_sprintf("!ready %s#%" PRId64, pull->source->grant->name, pull->item.number), "style", "primary");
    return followed_post(pull, (Post){.key = "draft", .text = text, .buttons = buttons}, error);
}

static bool follow(Pulls *pulls, Context *context, int64_t id, const json_t *opened, const ForgePull *asked,
                   GString *out, GError **error)
{
    const char *url = json_get_text(opened, "url", "");
    bool existed = json_get_bool(opened, "existed", false);
    bool is_draft = json_get_bool(opened, "draft", false);
    if (existed)
        g_string_append_printf(out, "The branch already has an open pull request: %s\n", url);
    else
        g_string_append_printf(out, "Opened a %spull request into `%s`: %s\n", is_draft ? "draft " : "", asked->base,
                               url);
    g_autoptr(Followed) pull = followed_open(pulls, id, context->wait, error);
    if (!pull || (is_draft && !offer_button(pull, error)))
        return false;
    if (!existed || !*asked->body)
        return true;
    if (!followed_describe(pull, true, error))
        return false;
    g_string_append(out, "Its description has your new text, beside whatever people wrote there.\n");
    return true;
}

bool pulls_open(Pulls *pulls, Context *context, const char *repo, const ForgePull *pull, const char *footnote,
                const char *call, GString *out, GError **error)
{
    g_autoptr(Source) source = source_open(pulls->repos, context->agent, repo, true, context->wait, error);
    json_auto_t *planned = source ? plan_row(pulls, context, source, pull, footnote, call, out, error) : NULL;
    g_autofree char *record = planned ? followed_record(pulls, context->thread, planned, error) : NULL;
    if (!record)
        return false;
    g_autofree char *body =
        description_new(&(Description){.summary = json_get_text(planned, "summary", ""), .record = record});
    ForgePull described = *pull;
    described.body = body;
    json_auto_t *opened = repos_open_pull(pulls->repos, context, repo, &described, error);
    json_auto_t *row = opened ? store_pull(pulls, context, planned, opened, record, error) : NULL;
    return row && follow(pulls, context, json_get_int(row, "id", 0), opened, pull, out, error);
}

static Followed *open_named(Pulls *pulls, const Context *context, const char *name, GError **error)
{
    json_auto_t *rows = store_rows(pulls->store, error,
                                   "SELECT id FROM pulls WHERE thread = ?1 AND iif(?2 = '', state = 'open',"
                                   " lower(?2) IN (lower(repo) || '#' || number, '#' || number, lower(url)))",
                                   sql_int(context->thread->id), sql_text(name));
    if (json_array_size(rows) == 1)
        return followed_open(pulls, json_get_int(json_array_get(rows, 0), "id", 0), context->wait, error);
    if (!rows)
        return NULL;
    if (json_array_size(rows) > 1)
        fail(error, ERROR_INVALID, "this thread has several pull requests");
    else
        fail(error, ERROR_NOT_FOUND, "this thread has no %s pull request", *name ? "such" : "open");
    return or_null(fail_next_step(error, "Name one that was opened here, as in `!ready OWNER/NAME#NUMBER`."));
}

bool pulls_mark_ready(Pulls *pulls, Context *context, const char *name, GString *out, GError **error)
{
    g_autoptr(Followed) pull = open_named(pulls, context, name, error);
    if (!pull || !followed_check_writable(pull, error) || !followed_fetch(pull, error))
        return false;
    if (!followed_is_open(pull))
        return fail(error, ERROR_CONFLICT,
                    "that pull request has been %s" NEXT_STEP "Ask for a new change here, and it gets a new one.",
                    json_get_text(pull->row, "state", ""));
    bool is_draft = json_get_bool(pull->remote, "draft", false);
    if (is_draft && !forge_mark_ready(pull->item, pull->remote, context->wait, error))
        return false;
    g_string_append_printf(out, "%s is %s ready for review.\n", pull->link, is_draft ? "now" : "already");
    return true;
}

void pulls_look_before_turn(Pulls *pulls, Turn *turn)
{
    Wait wait = wait_within(turn->wait, LOOK_TIMEOUT_S);
    json_auto_t *rows = store_rows(pulls->store, NULL, "SELECT id FROM pulls WHERE thread = ? AND state = 'open'",
                                   sql_int(turn->thread->id));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Followed) pull = followed_open(pulls, json_get_int(json_array_get(rows, i), "id", 0), wait, &error);
        if (!pull || !followed_fetch(pull, &error))
            log_info("a pull request of thread %" PRId64 " is taken to be open: %s", turn->thread->id, error->message);
    }
}
