#include "bot/review/pulls/pictures.h"

#include <inttypes.h>

#include "base/dialect.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/store/files.h"
#include "bot/store/history.h"
#include "bot/store/pictures.h"
#include "bot/store/reviews.h"
#include "bot/store/thread_reads.h"
#include "git/forge/pictures.h"

enum { MAX_NAME = 100, MAX_LISTED = 10, MAX_FILES = 10, MAX_FILES_OF_ONE = 4, MAX_FILE_BYTES = 10 << 20 };

static char *id_of(const PicturePost *picture)
{
    return g_strdup_printf(PICTURE_ID_PREFIX "%" PRId64, picture->number);
}

static void append_link(GString *text, const char *name, const PicturePost *picture, const Thread *thread)
{
    const char *link = picture->link ?: thread->link;
    if (link)
        g_string_append_printf(text, "\n- [%s](%s)", name, link);
    else
        g_string_append_printf(text, "\n- %s", name);
}

/* A caption is the model's text, which nobody has approved, so it is left out once the thread has read a second
 * repository. Each picture is a link as well, for a reader whose client does not load it. */
static bool append_pictures(GString *text, Store *store, const Thread *thread, const GPtrArray *posted,
                            const json_t *held, GError **error)
{
    g_autoptr(GPtrArray) reads = thread_reads_list(store, thread->id, error);
    for (guint i = 0; reads && i < posted->len; i++) {
        const PicturePost *picture = posted->pdata[i];
        g_autofree char *name = reads->len > 1 ? g_strdup("A screenshot") : post_format_code(picture->name, MAX_NAME);
        g_autofree char *id = id_of(picture);
        const json_t *urls = json_object_get(held, id);
        if (i == 0)
            g_string_append(text, "\n\nScreenshots in the thread, newest first:\n");
        append_link(text, name, picture, thread);
        if (*picture->remark && (urls || reads->len <= 1))
            g_string_append_printf(text, " %s", picture->remark);
        for (size_t at = 0; at < json_array_size(urls); at++) {
            const char *url = json_string_value(json_array_get(urls, at));
            g_string_append_printf(text, "\n\n  [![Picture %s](%s)](%s)\n", id, url, url);
        }
    }
    return reads != NULL;
}

bool pulls_append_pictures(GString *text, Pulls *pulls, const Thread *thread, const Pull *pull, GError **error)
{
    g_autoptr(PullPictures) held = pull_pictures_get(pulls->store, pull->id, error);
    g_autoptr(GPtrArray) posted = held ? pictures_posted(pulls->store, thread->id, MAX_LISTED, error) : NULL;
    return posted && append_pictures(text, pulls->store, thread, posted, held->urls, error);
}

static size_t count_files(const PicturePost *picture)
{
    size_t count = 0;
    for (const json_t *file; count < MAX_FILES_OF_ONE && (file = json_array_get(picture->files, count)); count++)
        if (!g_str_equal(json_get_text(file, "type", ""), "image/png") ||
            json_get_int(file, "size", 0) > MAX_FILE_BYTES)
            break;
    return count;
}

/* Keeps the newest of those that the pull request could show, and names them. */
static char *choose(const Source *source, GPtrArray *pictures)
{
    GString *names = g_string_new(NULL);
    size_t files = 0;
    for (guint i = 0; i < pictures->len;) {
        const PicturePost *picture = pictures->pdata[i];
        bool is_its_own = picture->repo && g_ascii_strcasecmp(picture->repo, source->grant->name) == 0;
        size_t count = is_its_own ? count_files(picture) : 0;
        if (count == 0 || files + count > MAX_FILES) {
            g_ptr_array_remove_index(pictures, i);
            continue;
        }
        g_string_append_printf(names, "%" PRId64 "%s", picture->number, picture->approved ? "+" : "-");
        files += count;
        i++;
    }
    return g_string_free(names, FALSE);
}

/* Takes those that nobody has approved out of `pictures`. The question is put once for each newest one. */
static bool ask_about_unapproved(const LockedPull *pull, GPtrArray *pictures, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL), command = g_string_new("!show");
    int64_t newest = 0;
    for (guint i = pictures->len; i-- > 0;) {
        const PicturePost *picture = pictures->pdata[i];
        if (picture->approved)
            continue;
        g_autofree char *id = id_of(picture), *name = post_format_code(picture->name, MAX_NAME);
        append_link(list, name, picture, pull->thread);
        g_string_append_printf(command, " %s", id);
        newest = picture->number;
        g_ptr_array_remove_index(pictures, i);
    }
    if (!newest || pull->row->state != PULL_OPEN)
        return true;
    g_autofree char *key = g_strdup_printf("show-%" PRId64, newest);
    g_autofree char *text = g_strdup_printf("%s is public, and a screenshot can hold private data. Should it show "
                                            "these to everyone? Press the button, or send `%s`.\n%s",
                                            pull->link, command->str, list->str);
    json_auto_t *buttons =
        json_pack("[{s:s, s:s}]", "label", dialect_text("Show in the pull request"), "command", command->str);
    return locked_pull_post(pull, (Post){.key = key, .text = text, .buttons = buttons}, error);
}

static GPtrArray *read_files(Store *store, const char *prefix, const GPtrArray *pictures, GError **error)
{
    g_autoptr(GPtrArray) files = forge_pictures_new();
    for (guint i = 0; i < pictures->len; i++) {
        const PicturePost *picture = pictures->pdata[i];
        for (size_t at = 0; at < count_files(picture); at++) {
            const char *file = json_get_text(json_array_get(picture->files, at), "id", "");
            GBytes *png = files_read(store, file, error);
            if (!png)
                return NULL;
            g_autofree char *label = g_strdup_printf("%s%" PRId64 "-%zu-%.12s", prefix, picture->number, at + 1, file);
            forge_pictures_take(files, label, png);
        }
    }
    return g_steal_pointer(&files);
}

static GStrv list_urls(const PullPictures *held)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    const char *id = NULL;
    json_t *urls = NULL;
    json_object_foreach (held->urls, id, urls)
        for (size_t at = 0; at < json_array_size(urls); at++)
            g_strv_builder_add(all, json_string_value(json_array_get(urls, at)) ?: "");
    return g_strv_builder_end(all);
}

/* Returns PullPictures' `urls`, having given `change` the files that are wanted. */
static json_t *hand_over(Store *store, ForgeItem item, const GPtrArray *pictures, ForgePictures *change, Wait wait,
                         GError **error)
{
    g_autoptr(GPtrArray) files = change->wanted =
        read_files(store, change->is_of_review ? FORGE_REVIEW_LABEL : "", pictures, error);
    if (!files || !forge_set_pictures(item, change, wait, error))
        return NULL;
    json_t *urls = json_object();
    for (guint i = 0, next = 0; i < pictures->len; i++) {
        g_autofree char *id = id_of(pictures->pdata[i]);
        json_t *own = json_array();
        for (size_t at = 0; at < count_files(pictures->pdata[i]); at++)
            json_array_append_new(own, json_text(((const ForgePicture *)files->pdata[next++])->url));
        json_object_set_new(urls, id, own);
    }
    return urls;
}

static bool tell_refusal(const LockedPull *pull, GError **refusal, GError **error)
{
    fail_prefix(refusal, "the pictures of %s could not be brought up to date", pull->link);
    g_autofree char *key = g_strconcat("pictures-", error_code_name(error_code(*refusal)), NULL);
    g_autofree char *text = post_format_refusal(*refusal);
    return locked_pull_post(pull, (Post){.key = key, .text = text}, error);
}

/* The branch is stored first, so that what a crash leaves on the forge is found again. Its random end keeps it from
 * ever being somebody else's. */
static bool update_forge(LockedPull *pull, const GPtrArray *pictures, PullPictures *held, GError **error)
{
    if (!held->branch) {
        g_autofree char *suffix = text_random_hex(4);
        g_autofree char *prefix = setting_text(pull->pulls->config, SETTING_branch_prefix);
        held->branch = g_strdup_printf("%spictures-%" PRId64 "-%s", prefix, pull->row->number, suffix);
    }
    g_autoptr(GError) cause = NULL, left = NULL;
    if (!pull_pictures_put(pull->pulls->store, pull->row->id, &(PullPictures){"?", held->branch, held->urls}, error))
        return false;
    g_auto(GStrv) earlier = list_urls(held);
    ForgePictures change = {.held = (const char *const *)earlier, .branch = held->branch};
    json_t *urls = hand_over(pull->pulls->store, pull->item, pictures, &change, pull->wait, &cause);
    left = change.left;
    if (!urls)
        return error_may_pass(cause) || !wait_check(pull->wait, NULL) ? fail_take(error, &cause)
                                                                      : tell_refusal(pull, &cause, error);
    json_decref(held->urls);
    held->urls = urls;
    return !left || tell_refusal(pull, &left, error);
}

/* A pull request that has ended only loses pictures. */
static void drop_new(GPtrArray *pictures, const PullPictures *held)
{
    for (guint i = pictures->len; i-- > 0;) {
        g_autofree char *id = id_of(pictures->pdata[i]);
        if (!json_object_get(held->urls, id))
            g_ptr_array_remove_index(pictures, i);
    }
}

bool locked_pull_sync_pictures(LockedPull *pull, GError **error)
{
    Store *store = pull->pulls->store;
    g_autoptr(PullPictures) held = pull_pictures_get(store, pull->row->id, error);
    g_autoptr(GPtrArray) pictures =
        held ? pictures_posted(store, pull->thread->id, pull->row->state == PULL_OPEN ? MAX_LISTED : -1, error) : NULL;
    if (!pictures)
        return false;
    if (pull->row->state != PULL_OPEN)
        drop_new(pictures, held);
    g_autofree char *names = choose(pull->source, pictures);
    if (g_str_equal(names, held->settled_for))
        return true;
    if (!locked_pull_check_writable(pull, error) || !locked_pull_fetch(pull, error) ||
        !source_verify(pull->source, pull->wait, error) ||
        (pull->source->is_public && !ask_about_unapproved(pull, pictures, error)) ||
        ((pictures->len > 0 || held->branch) && !update_forge(pull, pictures, held, error)))
        return false;
    return pull_pictures_put(store, pull->row->id, &(PullPictures){names, held->branch, held->urls}, error);
}

/* Those of the pull request's repository that came after the thread opened its head. */
static GPtrArray *pictures_of_review(Store *store, const Thread *thread, const Existing *existing, GError **error)
{
    g_autoptr(OpenedPull) opened = NULL;
    if (!opened_pull_find(store, thread->id, existing->source->mirror, existing->pull->issue->number, &opened, error))
        return NULL;
    GPtrArray *posted = pictures_posted(store, thread->id, MAX_LISTED, error);
    for (guint i = posted ? posted->len : 0; i-- > 0;)
        if (!opened || ((const PicturePost *)posted->pdata[i])->number <= opened->last_picture)
            g_ptr_array_remove_index(posted, i);
    if (posted)
        g_free(choose(existing->source, posted));
    return posted;
}

bool pulls_append_review_pictures(GString *text, Pulls *pulls, Context *context, const Existing *existing,
                                  const char *mark, GError **error)
{
    g_autoptr(GPtrArray) posted = pictures_of_review(pulls->store, context->thread, existing, error);
    if (!posted)
        return false;
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < posted->len; i++)
        if (!existing->source->is_public || ((const PicturePost *)posted->pdata[i])->approved)
            g_ptr_array_add(shown, posted->pdata[i]);
    if (shown->len < posted->len)
        context_notice(context,
                       "The repository is public, so a picture that nobody has approved with `!show` is only linked.");
    g_autofree char *prefix = setting_text(pulls->config, SETTING_branch_prefix);
    g_autofree char *branch =
        g_strdup_printf("%spictures-%" PRId64 "-%.8s", prefix, existing->pull->issue->number, mark);
    g_autoptr(GError) cause = NULL;
    ForgePictures change = {.held = (const char *[]){NULL}, .branch = branch, .is_of_review = true};
    json_auto_t *urls =
        shown->len > 0 ? hand_over(pulls->store, existing_item(existing), shown, &change, context->wait, &cause) : NULL;
    if (cause)
        context_notice(context, "The pictures are only linked: %s", cause->message);
    return wait_check(context->wait, error) &&
           append_pictures(text, pulls->store, context->thread, posted, urls, error);
}

bool pulls_update_pictures(Pulls *pulls, Context *context, GString *out, GError **error)
{
    g_autoptr(GPtrArray) rows = pull_list_for_thread(pulls->store, context->thread->id, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const Pull *row = rows->pdata[i];
        if (row->is_foreign)
            continue;
        g_autoptr(LockedPull) pull = locked_pull_open(pulls, row->id, context->wait, error);
        if (!pull || !locked_pull_describe(pull, false, error))
            return fail_prefix(error, "updating %s", row->url);
        g_string_append_printf(out, "The pictures of %s are up to date.\n", pull->link);
    }
    return rows != NULL;
}

/* The browser can show whatever the workspace holds, so the rule for pushes to a public repository holds here too. */
static bool check_approver(Pulls *pulls, const Context *context, const PictureRow *picture, GError **error)
{
    if (!picture->repo || !picture->posted || picture->withdrawn)
        return fail(error, ERROR_NOT_FOUND,
                    "picture " PICTURE_ID_PREFIX "%" PRId64 " is not one that a pull request could show" NEXT_STEP
                    "Leave it out: it was withdrawn, or never posted.",
                    picture->number);
    g_autofree char *private_repo = NULL;
    g_autoptr(Source) source =
        source_open(pulls->repos, context_grantee(context), picture->repo, true, context->wait, error);
    return source && access_find_disclosure(source, context->thread, &private_repo, context->wait, error) &&
           authorize(pulls->config, error, private_repo ? ACTION_APPROVE_PUBLIC : ACTION_PUSH,
                     .principal = context->principal.id);
}

bool pulls_approve_pictures(Pulls *pulls, Context *context, const char *const *ids, GError **error)
{
    int64_t thread = context->thread->id;
    if (!access_check(pulls->repos, context->thread, context->wait, error))
        return false;
    for (const char *const *id = ids; *id; id++) {
        g_autoptr(PictureRow) picture = picture_row_get(pulls->store, thread, *id, error);
        /* A button may be older than the withdrawal of one of its pictures. */
        if (picture && picture->withdrawn && ids[1])
            continue;
        if (!picture || !check_approver(pulls, context, picture, error) ||
            !picture_row_approve(pulls->store, thread, picture->number, error))
            return false;
        history_record(pulls->store, &(HistoryEntry){thread, context->principal.id, "picture.approve", .subject = *id});
    }
    return true;
}
