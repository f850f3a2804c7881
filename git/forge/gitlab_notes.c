/* GitLab's notes, which are its comments, in their discussions. Its API has no reviews, so one is made of each run of
 * notes in threads by one person, with the verdict that GitLab notes for them. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "git/forge/feeds.h"
#include "git/forge/gitlab.h"
#include "git/forge/read.h"

/* Each pair is for an issue, and for a merge request. */
#define CALLS(method, path, words) \
    { \
        {method, GITLAB_ISSUE path, .doing = words}, \
        { \
            method, GITLAB_MERGE_REQUEST path, .doing = words \
        } \
    }
static const ForgeCall CALL_DISCUSSIONS[] = CALLS("GET", "/discussions", "reading comments");
static const ForgeCall CALL_NOTES[] = CALLS("GET", "/notes", "reading the latest comment");
static const ForgeCall CALL_ADD_NOTE[] = CALLS("POST", "/notes", "adding a comment");
static const ForgeCall CALL_REPLY[] = CALLS("POST", "/discussions/{item}/notes", "answering a comment");
static const ForgeCall CALL_ADD_THREAD = {"POST", GITLAB_MERGE_REQUEST "/discussions", .doing = "commenting on a line"};

#define OWN_MARK "<!-- thimble:"

enum { MAX_DISCUSSIONS = 10000, NOTE_GAP_S = 20, VERDICT_GAP_S = 120 };

typedef struct {
    const json_t *json, *position;
    int64_t id, created_s;
    const char *author, *body;
    const char *thread; /* the discussion's id; NULL for a note that stands alone */
    bool is_system;
    int64_t review; /* the id of the review that it is part of, or 0 */
} Note;

typedef struct {
    json_t *discussions;
    GArray *all; /* of Note, oldest first */
    GPtrArray *reviews;
} Notes;

static void notes_clear(Notes *notes)
{
    json_decref(notes->discussions);
    g_clear_pointer(&notes->all, g_array_unref);
    g_clear_pointer(&notes->reviews, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notes, notes_clear)

static Note *note_at(const Notes *notes, guint index)
{
    return &g_array_index(notes->all, Note, index);
}

/* A list of several pages is read again only when its latest note has changed, so that a quiet poll is one call. */
static json_t *read_discussions(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    g_autofree char *key = g_strdup_printf("discussions %" PRId64 " %d %" PRId64, item.repo.id, is_pull, item.number);
    json_auto_t *known = forge_recall(item.forge, key);
    ForgeRequest request = rest_request(item, &CALL_NOTES[is_pull]);
    request.query = "order_by=updated_at&sort=desc&per_page=1";
    json_auto_t *latest = known ? forge_read(item.forge, request, SCOPE_READ_PULLS, wait, error) : json_null();
    if (!latest || json_equal(latest, json_object_get(known, "latest")))
        return latest ? json_incref(json_object_get(known, "list")) : NULL;
    request = rest_request(item, &CALL_DISCUSSIONS[is_pull]);
    request.max_entries = MAX_DISCUSSIONS;
    json_t *list = forge_read_list(item.forge, request, NULL, SCOPE_READ_PULLS, wait, error);
    if (list && item.repo.id && (known || json_array_size(list) > item.forge->driver->page_size)) {
        json_auto_t *kept = json_pack("{s:O, s:O}", "latest", latest, "list", list);
        forge_remember(item.forge, key, kept);
    }
    return list;
}

/* An internal note is for fewer people than whatever Thimble would write from it. */
static void add_discussion(GArray *all, const json_t *discussion)
{
    const json_t *list = json_object_get(discussion, "notes");
    const json_t *position = json_object_get(json_array_get(list, 0), "position");
    bool stands_alone = json_get_bool(discussion, "individual_note", false);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        Note note = {.json = json,
                     .position = json_is_object(position) ? position : NULL,
                     .id = json_get_int(json, "id", 0),
                     .created_s = feeds_time(json, "created_at"),
                     .author = gitlab_author(json),
                     .body = json_get_text(json, "body", ""),
                     .thread = stands_alone ? NULL : json_get_text(discussion, "id", NULL),
                     .is_system = json_get_bool(json, "system", false)};
        if (!json_get_bool(json, "internal", false) && !json_get_bool(json, "confidential", false))
            g_array_append_val(all, note);
    }
}

static int compare_ids(const void *left, const void *right)
{
    const Note *one = left, *other = right;
    return (one->id > other->id) - (one->id < other->id);
}

/* Nobody but GitLab can write a system note. */
static ForgeVerdict verdict_of(const Note *note)
{
    if (note->is_system && g_str_equal(note->body, "approved this merge request"))
        return FORGE_APPROVED;
    return note->is_system && g_str_equal(note->body, "requested changes") ? FORGE_REQUESTED_CHANGES : FORGE_COMMENTED;
}

/* A note that stands alone is conversation, unless it sums up threads or says which changes are requested. */
static void end_run(Notes *notes, GPtrArray *run)
{
    bool has_thread = false;
    ForgeVerdict verdict = FORGE_COMMENTED;
    for (guint i = 0; i < run->len; i++) {
        const Note *note = run->pdata[i];
        has_thread |= note->thread && !note->is_system;
        verdict = note->is_system ? verdict_of(note) : verdict;
    }
    for (guint i = run->len; !has_thread && verdict != FORGE_REQUESTED_CHANGES && i-- > 0;)
        if (!((const Note *)run->pdata[i])->is_system)
            g_ptr_array_remove_index(run, i);
    if (run->len == 0)
        return;
    const Note *last = run->pdata[run->len - 1];
    ForgeReview review = {last->id, g_strdup(last->author), g_strdup(""), verdict,
                          .parts = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    for (guint i = 0; i < run->len; i++) {
        Note *note = run->pdata[i];
        note->review = last->id;
        g_array_append_val(review.parts, note->id);
    }
    g_ptr_array_add(notes->reviews, g_memdup2(&review, sizeof review));
    g_ptr_array_set_size(run, 0);
}

/* GitLab saves a review's notes at once. Only a verdict and the words for it may be given one after the other. A
 * comment that calls on someone is a request of its own, whatever threads follow it. */
static bool continues(const Note *last, const Note *note)
{
    bool has_verdict = last->is_system || note->is_system;
    bool is_request = !last->thread && strchr(last->body, '@');
    return g_str_equal(last->author, note->author) && !(last->is_system && note->is_system) &&
           note->created_s - last->created_s <= (has_verdict ? VERDICT_GAP_S : NOTE_GAP_S) &&
           !(note->thread && (last->is_system || is_request));
}

static void find_reviews(Notes *notes)
{
    g_autoptr(GPtrArray) run = g_ptr_array_new();
    for (guint i = 0; i < notes->all->len; i++) {
        Note *note = note_at(notes, i);
        /* Thimble's own notes are told by their mark, since the token may be that of a person who also reviews. */
        if (strstr(note->body, OWN_MARK)) {
            end_run(notes, run);
        } else if (note->is_system ? verdict_of(note) != FORGE_COMMENTED
                                   : !json_get_bool(note->json, "resolved", false)) {
            if (run->len > 0 && !continues(run->pdata[run->len - 1], note))
                end_run(notes, run);
            g_ptr_array_add(run, note);
        }
    }
    end_run(notes, run);
}

static bool read_notes(ForgeItem item, bool is_pull, Notes *notes, Wait wait, GError **error)
{
    *notes = (Notes){read_discussions(item, is_pull, wait, error), g_array_new(FALSE, FALSE, sizeof(Note)),
                     driver_new_reviews()};
    for (size_t i = 0; i < json_array_size(notes->discussions); i++)
        add_discussion(notes->all, json_array_get(notes->discussions, i));
    g_array_sort(notes->all, compare_ids);
    if (is_pull)
        find_reviews(notes);
    return notes->discussions != NULL;
}

GPtrArray *gitlab_reviews(ForgeItem item, Wait wait, GError **error)
{
    g_auto(Notes) notes = {0};
    return read_notes(item, true, &notes, wait, error) ? g_steal_pointer(&notes.reviews) : NULL;
}

static int64_t line_of(const Note *note)
{
    return json_get_int(note->position, "new_line", 0) ?: json_get_int(note->position, "old_line", 0);
}

static void add_comment(GPtrArray *comments, const Note *note)
{
    ForgeComment comment = {.author = g_strdup(note->author),
                            .body = g_strdup(note->body),
                            .path = rest_text(note->position, "new_path"),
                            .hunk = g_strdup(""),
                            .line = line_of(note)};
    g_ptr_array_add(comments, g_memdup2(&comment, sizeof comment));
}

GPtrArray *gitlab_review_comments(ForgeItem item, const ForgeReview *review, Wait wait, GError **error)
{
    g_auto(Notes) notes = {0};
    GPtrArray *comments = read_notes(item, true, &notes, wait, error) ? driver_new_comments() : NULL;
    for (guint i = 0, at = 0; i < review->parts->len; i++) {
        Note wanted = {.id = g_array_index(review->parts, int64_t, i)};
        if (g_array_binary_search(notes.all, &wanted, compare_ids, &at) && !note_at(&notes, at)->is_system)
            add_comment(comments, note_at(&notes, at));
    }
    return comments;
}

GPtrArray *gitlab_comments(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    g_auto(Notes) notes = {0};
    GPtrArray *comments = read_notes(item, is_pull, &notes, wait, error) ? driver_new_comments() : NULL;
    for (guint i = 0; i < notes.all->len; i++)
        if (!note_at(&notes, i)->is_system && !note_at(&notes, i)->review)
            add_comment(comments, note_at(&notes, i));
    return comments;
}

/* GitLab names the accounts of project and group tokens, and service accounts, itself. */
static bool is_from_bot(const json_t *json)
{
    return json_get_bool(json_object_get(json, "author"), "bot", false) ||
           g_regex_match(REGEX("\\A(?:(?:project|group)_\\d+_bot|service_account_)", G_REGEX_RAW), gitlab_author(json),
                         0, NULL);
}

/* Resolving a thread changes `updated_at` too, so the time does not tell of an edit. */
static void add_remark(GPtrArray *remarks, const Note *note, ForgeRemarkKind kind, const char *url)
{
    ForgeRemark remark = {.kind = kind,
                          .id = note->id,
                          .review = note->review,
                          .is_review_part = note->review != 0,
                          .author = g_strdup(note->author),
                          .url = note->id ? g_strdup_printf("%s#note_%" PRId64, url, note->id) : g_strdup(url),
                          .body = g_strdup(note->body),
                          .from_bot = is_from_bot(note->json),
                          .created_s = note->created_s,
                          .path = rest_text(note->position, "new_path"),
                          .hunk = g_strdup(""),
                          .line = line_of(note),
                          .discussion = g_strdup(note->thread ?: "")};
    g_ptr_array_add(remarks, g_memdup2(&remark, sizeof remark));
}

GPtrArray *gitlab_remarks(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    g_auto(Notes) notes = {0};
    json_auto_t *json = gitlab_read_item(item, is_pull, wait, error);
    if (!json || !read_notes(item, is_pull, &notes, wait, error))
        return NULL;
    GPtrArray *remarks = driver_new_remarks();
    const char *url = json_get_text(json, "web_url", "");
    g_autofree char *words =
        g_strconcat(json_get_text(json, "title", ""), "\n\n", json_get_text(json, "description", ""), NULL);
    Note description = {json, .created_s = feeds_time(json, "created_at"), .author = gitlab_author(json),
                        .body = words};
    add_remark(remarks, &description, FORGE_DESCRIPTION, url);
    for (guint i = 0; i < notes.all->len; i++) {
        const Note *note = note_at(&notes, i);
        if (!note->is_system)
            add_remark(remarks, note, note->position ? FORGE_LINE_COMMENT : FORGE_COMMENT, url);
    }
    return remarks;
}

bool gitlab_answer(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error)
{
    json_auto_t *note = json_pack("{s:o}", "body", json_text(body));
    ForgeRequest request = rest_request(item, *discussion ? &CALL_REPLY[is_pull] : &CALL_ADD_NOTE[is_pull]);
    request.item = discussion;
    request.body = note;
    json_auto_t *added = rest_write(item.forge, request, SCOPE_PULLS, wait, error);
    return added != NULL;
}

bool gitlab_add_comment(ForgeItem item, const char *body, Wait wait, GError **error)
{
    return gitlab_answer(item, true, "", body, wait, error);
}

static bool has_note_with(const Notes *notes, const char *mark)
{
    for (guint i = 0; i < notes->all->len; i++)
        if (strstr(note_at(notes, i)->body, mark))
            return true;
    return false;
}

static bool post_line_comment(ForgeItem item, const json_t *refs, const ForgeLineComment *comment, const char *mark,
                              Wait wait, GError **error)
{
    g_autofree char *info = g_strdup_printf("suggestion:-%" PRId64 "+0", comment->line - comment->first_line);
    g_autofree char *words = driver_comment_text(comment, info);
    g_autofree char *range =
        g_strdup_printf("On lines %" PRId64 " to %" PRId64 ":\n\n", comment->first_line, comment->line);
    g_autofree char *text = g_strconcat(comment->first_line == comment->line ? "" : range, words, "\n\n", mark, NULL);
    json_t *position = json_pack("{s:s, s:O?, s:O?, s:O?, s:o, s:o, s:I, s:o*}", "position_type", "text", "base_sha",
                                 json_object_get(refs, "base_sha"), "start_sha", json_object_get(refs, "start_sha"),
                                 "head_sha", json_object_get(refs, "head_sha"), "new_path", json_text(comment->path),
                                 "old_path", json_text(comment->old_path), "new_line", (json_int_t)comment->line,
                                 "old_line", comment->old_line ? json_integer(comment->old_line) : NULL);
    json_auto_t *posted = gitlab_write_take(
        item, &CALL_ADD_THREAD, json_pack("{s:o, s:o}", "body", json_text(text), "position", position), wait, error);
    return posted != NULL;
}

/* Not as drafts: publishing those would take along the drafts of a person whose token this is. */
bool gitlab_post_review(ForgeItem item, const ForgePullRequest *pull G_GNUC_UNUSED, const ForgeNewReview *review,
                        Wait wait, GError **error)
{
    g_auto(Notes) notes = {0};
    json_auto_t *json = gitlab_read_item(item, true, wait, error);
    if (!json || !read_notes(item, true, &notes, wait, error))
        return false;
    const json_t *refs = json_object_get(json, "diff_refs");
    if (!g_str_equal(json_get_text(refs, "head_sha", ""), review->commit))
        return fail(error, ERROR_CONFLICT,
                    "the merge request has changed since it was read" NEXT_STEP "Read it again, then review it.");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, review->body, -1);
    for (size_t i = 0; i < review->count; i++) {
        g_autofree char *mark = g_strdup_printf(OWN_MARK "line %.16s %zu -->", digest, i);
        if (!has_note_with(&notes, mark) && !post_line_comment(item, refs, &review->comments[i], mark, wait, error))
            return false;
    }
    return gitlab_add_comment(item, review->body, wait, error);
}
