/* A mention as a message of its thread, with what the model must know of where it was written. */
#include <inttypes.h>
#include <string.h>

#include "base/dialect.h"
#include "bot/store/pulls.h"
#include "bot/triggers/mentions/visit.h"

enum { MAX_EARLIER = 20, REMARK_BYTES = 6000, HUNK_BYTES = 2000, SHOWN_BYTES = 1500, MAX_NAME = 100 };

static char *describe_place(const Visit *visit, const ForgeRemark *remark)
{
    g_autofree char *name = visit_name(visit);
    GString *text = g_string_new(NULL);
    if (visit->place.is_pull)
        g_string_printf(
            text,
            dialect_text("The next message was written on pull request %s. read_pull_request shows it. To "
                         "change it, call open_repo with repo \"%s\", ref \"%s\" and continue true, and push."),
            name, visit->source->grant->name, strpbrk(name, "#!"));
    else
        g_string_printf(text, "The next message was written on issue %s, which read_issue shows.", name);
    if (remark->review)
        g_string_append(
            text, " It is part of a review. Do what the review's other comments ask too, unless they mention you.");
    g_string_append(text,
                    " Your final message is posted there: write it for the people who read it, and repeat nothing "
                    "that was said only in Slack. Files and pictures that you share do not appear there.");
    return g_string_free(text, FALSE);
}

static json_t *entry_of(const ForgeRemark *remark, bool with_words)
{
    g_autofree char *hunk = text_head_tail(remark->hunk, HUNK_BYTES),
                    *words = text_head_tail(remark->body, REMARK_BYTES);
    g_autofree char *place = *remark->path
                                 ? g_strdup_printf("On %s, line %" PRId64 ":\n%s\n", remark->path, remark->line, hunk)
                                 : g_strdup("");
    g_autofree char *text = g_strconcat(place, with_words ? words : "", NULL);
    return json_pack("{s:o, s:o}", "author", json_text(remark->author), "text", json_text(text));
}

/* When the last mention here that this thread has had was written, or 0. */
static int64_t last_heard_s(const Visit *visit, const Mention *mention, const Thread *thread, const GPtrArray *earlier)
{
    for (guint i = earlier->len; thread && i-- > 0;) {
        const Mention *other = earlier->pdata[i];
        g_autofree char *key = g_strdup_printf(MENTION_MESSAGE_KEY "%" PRId64, other->id);
        g_autoptr(Message) message = NULL;
        if (other->id != mention->id && message_find(visit->triggers->store, thread->id, key, &message, NULL) &&
            message && message->kind == MESSAGE_WORDS)
            return other->said_s;
    }
    return 0;
}

static bool is_background(const Visit *visit, const ForgeRemark *other, const ForgeRemark *remark, int64_t heard_s)
{
    bool is_nearby = !*other->discussion || g_str_equal(other->discussion, remark->discussion);
    return other != remark && !other->from_bot && !visit_is_own(visit, other) &&
           ((remark->review && other->review == remark->review) ||
            (is_nearby && other->created_s > heard_s && other->created_s <= remark->created_s));
}

/* The description is what the mention is about, whoever wrote it. Of the rest, a stranger's words are left out. */
static json_t *write_context(Visit *visit, const ForgeRemark *remark, int64_t heard_s)
{
    json_t *context = json_array();
    for (guint i = visit->remarks->len, asked = 0; i-- > 0;) {
        const ForgeRemark *other = visit->remarks->pdata[i];
        bool is_shown = other->kind == FORGE_DESCRIPTION;
        if (!is_background(visit, other, remark, heard_s))
            continue;
        if (is_shown || (asked++ < MAX_EARLIER && visit_may_write(visit, other->author, &is_shown, NULL) && is_shown))
            json_array_insert_new(context, 0, entry_of(other, true));
    }
    if (*remark->path)
        json_array_append_new(context, entry_of(remark, false));
    g_autofree char *place = describe_place(visit, remark);
    json_array_append_new(context, json_pack("{s:o}", "text", json_text(place)));
    return context;
}

static char *write_mirror_post(const Visit *visit, const Mention *mention, const char *request, bool is_first)
{
    g_autofree char *author = post_format_code(mention->author, MAX_NAME), *name = visit_name(visit);
    g_autofree char *url = g_uri_escape_string(mention->url, ":/#?=&%", FALSE);
    g_autofree char *words = text_head_tail(request, SHOWN_BYTES), *block = text_code_block(words);
    return g_strdup_printf("%s wrote on [%s](%s):\n%s%s", author, name, url, block,
                           is_first ? "\nI answer there. Mention me in this thread to steer the work, or say `stop`."
                                    : "");
}

/* Where a review comes in parts, later ones can join it while the thread is busy. So the parts that go to the model
 * now are marked as seen, and the others are left for an automatic round. */
static bool mark_review_seen(const Visit *visit, const ForgeRemark *remark, const Thread *thread, GError **error)
{
    Store *store = visit->triggers->store;
    g_autoptr(GPtrArray) pulls = pull_list_for_thread(store, thread->id, error);
    int64_t pull = 0;
    for (guint i = 0; pulls && i < pulls->len; i++) {
        const Pull *row = pulls->pdata[i];
        pull = row->number == visit->place.number ? row->id : pull;
    }
    for (guint i = 0; pull && i < visit->remarks->len; i++) {
        const ForgeRemark *other = visit->remarks->pdata[i];
        g_autofree char *key = g_strdup_printf(PULL_EVENT_REVIEW, other->id);
        if (other->is_review_part && other->review == remark->review && !pull_event_add(store, pull, key, error))
            return false;
    }
    return pulls != NULL;
}

static bool give_to_agent(Visit *visit, const Mention *mention, const ForgeRemark *remark, const char *request,
                          const GPtrArray *earlier, GError **error)
{
    Triggers *triggers = visit->triggers;
    g_autoptr(Thread) thread = thread_find(triggers->store, mention->surface, mention->address, NULL);
    g_autofree char *key = g_strdup_printf(MENTION_MESSAGE_KEY "%" PRId64, mention->id);
    g_autoptr(Message) stored = NULL;
    if (thread && (!message_find(triggers->store, thread->id, key, &stored, error) || stored))
        return stored != NULL;
    if (thread && remark->is_review_part && !mark_review_seen(visit, remark, thread, error))
        return false;
    g_autofree char *shown = write_mirror_post(visit, mention, request, !thread);
    if (thread && !post_add(triggers->conversations, thread, &(Post){.key = key, .text = shown}, error))
        return false;
    bool is_mirrored = !g_str_equal(mention->surface, MENTION_SURFACE);
    g_autofree char *channel = is_mirrored ? g_strndup(mention->address, strcspn(mention->address, ":")) : NULL;
    g_autofree char *person = g_strconcat(FORGE_PREFIX, mention->author, NULL);
    json_auto_t *repos = json_pack("[s]", mention->repo);
    json_auto_t *context =
        agent_is_command(request) ? NULL : write_context(visit, remark, last_heard_s(visit, mention, thread, earlier));
    return agent_submit(triggers->agent,
                        &(Incoming){.surface = mention->surface,
                                    .address = mention->address,
                                    .channel = channel,
                                    .link = is_mirrored ? NULL : mention->url,
                                    .agent = mention->agent,
                                    .scope = &(Scope){repos, .write = true, .on_forge = true},
                                    .opening = shown,
                                    .key = key,
                                    .from = principal_named(person, mention->author, NULL),
                                    .text = request,
                                    .context = context},
                        error);
}

bool mention_submit(Visit *visit, const Mention *mention, const ForgeRemark *remark, const char *request,
                    const GPtrArray *earlier, GError **error)
{
    Store *store = visit->triggers->store;
    g_autoptr(GError) refusal = NULL;
    if (!give_to_agent(visit, mention, remark, request, earlier, &refusal) && !error_is(refusal, ERROR_TOO_LARGE) &&
        !error_is(refusal, ERROR_LIMIT_REACHED) && !error_is(refusal, ERROR_NOT_FOUND))
        return fail_take(error, &refusal);
    bool moved = false;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction ||
        !mention_move(store, mention->id, MENTION_NEW, refusal ? MENTION_REFUSED : MENTION_TAKEN, &moved, error))
        return false;
    g_autoptr(Thread) thread = thread_find(store, mention->surface, mention->address, NULL);
    return (!moved ||
            mention_record(visit->triggers, mention, thread ? thread->id : 0, refusal, refusal != NULL, error)) &&
           store_commit(transaction, error);
}
