#include "bot/review/pulls/pulls.h"

#include <inttypes.h>
#include <string.h>

#include "base/dialect.h"
#include "base/secret.h"
#include "bot/repos/access.h"
#include "bot/repos/approvals.h"
#include "bot/review/pulls/description.h"
#include "bot/review/pulls/locked_pull.h"
#include "bot/review/pulls/pictures.h"
#include "bot/review/pulls/template.h"
#include "bot/store/branches.h"
#include "git/forge/branches.h"

#define NAME_ONE NEXT_STEP "Name one that was opened here, as in `!ready OWNER/NAME#NUMBER`."

/* The model's part of the description, which must follow the template if the pull request is new. */
static char *write_summary(Pulls *pulls, Context *context, Source *source, const PullProposal *proposal, GString *out,
                           GError **error)
{
    g_autoptr(Pull) known = NULL;
    if (!pull_last_for_branch(pulls->store, source->mirror, proposal->pull.head, &known, error))
        return NULL;
    if (!source->forge)
        return pulls_text_for(source, proposal->pull.body);
    g_autofree char *body =
        known && known->state == PULL_OPEN
            ? g_strdup(proposal->pull.body)
            : template_apply(pulls->store, context, source, proposal->pull.body, proposal->attempt, out, error);
    g_autofree char *safe = body ? template_defuse_images(context, source, body, error) : NULL;
    return safe ? pulls_text_for(source, safe) : NULL;
}

static bool offer_button(const LockedPull *pull, GError **error)
{
    g_autofree char *text = g_strdup_printf("%s is a draft.", pull->link);
    json_auto_t *buttons = json_pack(
        "[{s:s, s:o, s:s}]", "label", "Ready for review", "command",
        json_sprintf("!ready %s%c%" PRId64, pull->source->grant->name, dialect_pull_sign(), pull->item.number), "style",
        "primary");
    return locked_pull_post(pull, (Post){.key = "draft", .text = text, .buttons = buttons}, error);
}

/* A title that differs from the one that Thimble last wrote is a person's. */
static bool correct_title(LockedPull *pull, const char *title, GString *out, GError **error)
{
    if (!locked_pull_fetch(pull, error))
        return false;
    const char *present = forge_pull_title(pull->item.forge, pull->remote);
    if (g_str_equal(present, title))
        return pull_set_title(pull->pulls->store, pull->row->id, title, error);
    if (g_strcmp0(present, pull->row->title) != 0) {
        g_string_append_printf(out, "Its title was kept, since a person %s edited it.\n",
                               pull->row->title ? "has" : "may have");
        return true;
    }
    if (!forge_set_pull_title(pull->item, pull->remote, title, pull->wait, error))
        return false;
    g_string_append(out, "It has your new title.\n");
    return pull_set_title(pull->pulls->store, pull->row->id, title, error);
}

/* One at a time, since a forge refuses a whole list for one name. The pull request stands whatever happens here. */
static bool request_reviews(LockedPull *pull, const json_t *reviewers, GString *out, GError **error)
{
    if (json_array_size(reviewers) > 0 && !locked_pull_fetch(pull, error))
        return false;
    for (size_t i = 0; i < json_array_size(reviewers); i++) {
        const char *typed = json_string_value(json_array_get(reviewers, i));
        const char *login = typed + (typed[0] == '@');
        g_autoptr(GError) refusal = NULL;
        if (forge_request_review(pull->item, login, pull->wait, &refusal))
            g_string_append_printf(out, "Asked `%s` for a review.\n", login);
        else
            g_string_append_printf(
                out,
                "No review was requested from `%s`: %s\nA reviewer is named by their login on the "
                "forge, and needs access to the repository. Ask in the thread if you do not know it.\n",
                login, refusal->message);
    }
    return wait_check(pull->wait, error);
}

static bool finish_opening(Pulls *pulls, Context *context, int64_t id, const ForgeOpenedPull *opened,
                           const PullProposal *proposal, GString *out, GError **error)
{
    const ForgePull *asked = &proposal->pull;
    const char *url = opened->url;
    bool existed = opened->existed;
    bool is_draft = opened->draft;
    if (existed)
        g_string_append_printf(out, dialect_text("The branch already has an open pull request: %s\n"), url);
    else
        g_string_append_printf(out, dialect_text("Opened a %spull request into `%s`: %s\n"), is_draft ? "draft " : "",
                               asked->base, url);
    g_autoptr(LockedPull) pull = locked_pull_open(pulls, id, context->wait, error);
    if (!pull || (is_draft && !offer_button(pull, error)))
        return false;
    g_autofree char *title = secret_mask(asked->title);
    if (existed && proposal->keeps_title)
        g_string_append(out, "Its title was kept.\n");
    if ((existed && !proposal->keeps_title && !correct_title(pull, title, out, error)) ||
        !request_reviews(pull, proposal->reviewers, out, error))
        return false;
    if (!existed || !*asked->body) {
        /* Pictures need the pull request to exist. If this fails, the next poll tries again. */
        if (locked_pull_sync_pictures(pull, NULL) && pull->remote)
            locked_pull_describe(pull, false, NULL);
        return true;
    }
    if (!locked_pull_describe(pull, true, error))
        return false;
    g_string_append(out, "Its description has your new text, beside whatever people wrote there.\n");
    return true;
}

/* Sets `*is_theirs`, and says so, if the branch is someone else's and has an open pull request that this thread did
 * not open. */
static bool leave_theirs(Pulls *pulls, const Context *context, Source *source, const PullProposal *proposal,
                         bool *is_theirs, GString *out, GError **error)
{
    const char *head = proposal->pull.head;
    g_autoptr(Branch) branch = NULL;
    g_autoptr(Pull) known = NULL;
    if (!branch_get(pulls->store, context->thread->id, source->mirror, head, &branch, error) ||
        !pull_last_for_branch(pulls->store, source->mirror, head, &known, error))
        return false;
    bool is_open = known && known->state == PULL_OPEN;
    if (!source->forge ||
        (is_open ? !known->is_foreign && known->thread == context->thread->id : !(branch && branch->is_continued)))
        return true;
    g_autoptr(GPtrArray) open =
        source_verify(source, context->wait, error)
            ? forge_branch_pulls(source->forge, source_present_name(source), head, context->wait, error)
            : NULL;
    for (guint i = 0; open && !*is_theirs && i < open->len; i++) {
        const ForgePullRequest *pull = open->pdata[i];
        *is_theirs = !g_str_equal(pull->base, head);
        if (*is_theirs)
            g_string_append_printf(out,
                                   "The branch is already open as %s. Its title, description and reviewers are "
                                   "its author's, and were kept.\n",
                                   pull->issue->url);
    }
    return open != NULL;
}

bool pulls_open(Pulls *pulls, Context *context, const PullProposal *proposal, GString *out, GError **error)
{
    g_autoptr(Source) source =
        source_open(pulls->repos, context_grantee(context), proposal->repo, true, context->wait, error);
    bool is_theirs = false;
    if (!source || !leave_theirs(pulls, context, source, proposal, &is_theirs, out, error) || is_theirs)
        return is_theirs;
    g_autofree char *summary = write_summary(pulls, context, source, proposal, out, error);
    /* A direct command's text is a person's own, or what an admin has approved. */
    if (!summary || !access_check_push(pulls->repos, context->thread, error) ||
        (!context->direct && !approval_check_pull(source, context, &proposal->pull, proposal->reviewers, error)))
        return false;
    const Principal *person = &context->principal;
    g_autofree char *title = secret_mask(proposal->pull.title);
    Pull row = {.thread = context->thread->id,
                .repo = source->grant->name,
                .mirror = source->mirror,
                .branch = (char *)proposal->pull.head,
                .base = (char *)proposal->pull.base,
                .requester = (char *)(text_is_empty(person->name) ? person->id : person->name),
                .title = title,
                .summary = summary,
                .footnote = (char *)proposal->footnote};
    g_autofree char *record = row.record = pulls_write_record(pulls, source, context->thread, &row, error);
    if (!record)
        return false;
    g_autofree char *body = description_new(&(Description){.summary = summary, .record = record});
    ForgePull described = proposal->pull;
    described.body = body;
    g_autoptr(ForgeOpenedPull) opened = repos_open_pull(pulls->repos, context, proposal->repo, &described, error);
    if (!opened)
        return false;
    row.number = opened->number;
    row.url = opened->url;
    return pull_upsert(pulls->store, &row, &row.id, error) &&
           finish_opening(pulls, context, row.id, opened, proposal, out, error);
}

static bool has_name(const Pull *pull, const char *name)
{
    g_autofree char *full = g_strdup_printf("%s#%" PRId64, pull->repo, pull->number);
    g_autofree char *typed = g_strdelimit(g_strdup(name), "!", '#');
    if (!*name)
        return pull->state == PULL_OPEN;
    return !g_ascii_strcasecmp(typed, full) || g_str_equal(typed, strrchr(full, '#')) ||
           !g_ascii_strcasecmp(name, pull->url);
}

static LockedPull *open_named(Pulls *pulls, const Context *context, const char *name, GError **error)
{
    g_autoptr(GPtrArray) rows = pull_list_for_thread(pulls->store, context->thread->id, error);
    if (!rows)
        return NULL;
    const Pull *found = NULL;
    for (guint i = 0; i < rows->len; i++) {
        if (((const Pull *)rows->pdata[i])->is_foreign || !has_name(rows->pdata[i], name))
            continue;
        if (found)
            return or_null(fail(error, ERROR_INVALID, "this thread has several pull requests" NAME_ONE));
        found = rows->pdata[i];
    }
    if (!found)
        return or_null(
            fail(error, ERROR_NOT_FOUND, "this thread has no %s pull request" NAME_ONE, *name ? "such" : "open"));
    return locked_pull_open(pulls, found->id, context->wait, error);
}

bool pulls_mark_ready(Pulls *pulls, Context *context, const char *name, GString *out, GError **error)
{
    g_autoptr(LockedPull) pull = open_named(pulls, context, name, error);
    if (!pull || !locked_pull_check_writable(pull, error) || !access_check_push(pulls->repos, context->thread, error) ||
        !locked_pull_fetch(pull, error))
        return false;
    if (pull->row->state != PULL_OPEN)
        return fail(error, ERROR_CONFLICT,
                    "that pull request has been %s" NEXT_STEP "Ask for a new change here, and it gets a new one.",
                    pull_state_name(pull->row->state));
    bool is_draft = pull->remote->draft;
    if (is_draft && !forge_mark_ready(pull->item, pull->remote, context->wait, error))
        return false;
    g_string_append_printf(out, "%s is %s ready for review.\n", pull->link, is_draft ? "now" : "already");
    return true;
}
