#include "bot/repos/push.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "bot/policy/authorize.h"
#include "bot/repos/approvals.h"
#include "bot/repos/gate.h"

/* git lists the remote just before it pushes, and the send is leased on that tip, so a recent fetch will do. */
enum { FACTS_MAX_AGE_S = 30, MIN_SECRET_VARIABLE = 12 };

typedef struct {
    Source *source;
    const Thread *thread;
    const Push *push;
    const char *branch;
    const char *quarantine;
    json_t *record;
    RefFacts facts;
    Wait wait;
} Passage;

static void passage_clear(Passage *passage)
{
    json_decref(passage->record);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Passage, passage_clear)

static bool record_arrival(const Source *source, int64_t thread, const char *branch, const char *commit, GError **error)
{
    return source->repos->watcher->pushed(source->repos->watcher_data, source, thread, branch, commit, error) &&
           store_exec(source->repos->store, error,
                      "UPDATE branches SET pushed = ?, sending = NULL WHERE mirror = ? AND branch = ?",
                      sql_text(commit), sql_text(source->mirror), sql_text(branch));
}

json_t *push_branch_record(const Source *source, const char *branch, GError **error)
{
    Store *store = source->repos->store;
    const char *tip = source_tip(source, branch);
    json_auto_t *cut_off =
        store_row(store, error, "SELECT thread FROM branches WHERE mirror = ? AND branch = ? AND sending = ?",
                  sql_text(source->mirror), sql_text(branch), sql_text(tip));
    if (!cut_off ||
        (json_is_object(cut_off) && !record_arrival(source, json_get_int(cut_off, "thread", 0), branch, tip, error)))
        return NULL;
    return store_row(store, error, "SELECT thread, pushed FROM branches WHERE mirror = ? AND branch = ?",
                     sql_text(source->mirror), sql_text(branch));
}

static bool check_ref(Passage *passage, GError **error)
{
    const Push *push = passage->push;
    passage->branch = g_str_has_prefix(push->ref, HEADS) ? push->ref + strlen(HEADS) : "";
    if (push->commit && !repo_is_object_id(push->commit))
        return fail(error, ERROR_INVALID, "a push must name a whole commit id");
    if (!source_refresh(passage->source, FACTS_MAX_AGE_S, passage->wait, error) ||
        !(passage->record = push_branch_record(passage->source, passage->branch, error)))
        return false;
    int64_t owner = json_get_int(passage->record, "thread", 0);
    passage->facts = (RefFacts){
        .ref = push->ref,
        .commit = push->commit,
        .force = push->force,
        .default_branch = passage->source->default_branch,
        .remote_tip = source_tip(passage->source, passage->branch),
        .owner = !owner                         ? OWNER_NOBODY
                 : owner == passage->thread->id ? OWNER_THIS_THREAD
                                                : OWNER_OTHER_THREAD,
        .last_pushed = json_get_text(passage->record, "pushed", NULL),
    };
    return gate_check_ref(&passage->facts, error);
}

bool push_check_ref(Source *source, const Thread *thread, const Push *push, Wait wait, GError **error)
{
    g_auto(Passage) passage = {.source = source, .thread = thread, .push = push, .wait = wait};
    return check_ref(&passage, error);
}

/* Many variables are plain configuration, which a commit may well repeat. */
static json_t *secret_variables(const Grant *grant)
{
    json_t *values = json_array();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (grant->variables, name, value)
        if (json_string_length(value) >= MIN_SECRET_VARIABLE &&
            g_regex_match_simple("KEY|TOKEN|SECRET|PASS", name, G_REGEX_CASELESS, 0))
            json_array_append(values, value);
    return values;
}

static json_t *known_tips(const Source *source)
{
    json_t *tips = json_array();
    const char *name = NULL;
    json_t *id = NULL;
    json_object_foreach (source->refs, name, id)
        json_array_append(tips, id);
    return tips;
}

/* Commits of these branches are not lost when a rebase takes them out of the thread's own. */
static json_t *base_tips(const Passage *passage)
{
    const Source *source = passage->source;
    json_auto_t *row =
        store_row(source->repos->store, NULL, "SELECT base FROM checkouts WHERE workspace = ? AND mirror = ?",
                  sql_int(passage->thread->workspace.id), sql_text(source->mirror));
    const char *base = json_get_text(row, "base", source->default_branch);
    return json_pack("[s*, s*]", source_tip(source, source->default_branch),
                     g_str_equal(base, passage->branch) ? NULL : source_tip(source, base));
}

static json_t *inspect(const Passage *passage, GError **error)
{
    const Source *source = passage->source;
    json_t *approved = approvals_given(source, passage->thread, error);
    if (!approved)
        return NULL;
    json_auto_t *args =
        json_pack("{s:s, s:I, s:s*, s:o, s:o, s:o, s:I, s:o}", "commit", passage->push->commit, "pack_size",
                  (json_int_t)passage->push->pack_size, "old", passage->facts.remote_tip, "known", known_tips(source),
                  "bases", base_tips(passage), "approved", approved, "max_file_bytes",
                  (json_int_t)setting_number(source->repos->config, SETTING_max_file_mb) << 20, "literals",
                  secret_variables(source->grant));
    RepoJob job = {.op = "inspect", .args = args, .quarantine = passage->quarantine, .file = &passage->push->file};
    return source_run(source, job, passage->wait, error);
}

static bool judge(const Passage *passage, const json_t *found, GError **error)
{
    const Source *source = passage->source;
    json_auto_t *rows =
        store_rows(source->repos->store, error, "SELECT id FROM pushed_commits WHERE thread = ? AND mirror = ?",
                   sql_int(passage->thread->id), sql_text(source->mirror));
    json_auto_t *own_commits = rows_column(rows, "id");
    g_autoptr(GError) refusal = NULL;
    if (!rows || gate_check_commits(&passage->facts, found, own_commits, &refusal))
        return rows != NULL;
    if (error_is(refusal, ERROR_APPROVAL_REQUIRED) &&
        !approval_ask(source, passage->thread, passage->push->commit, found, error))
        return false;
    return fail_take(error, &refusal);
}

static json_t *want_lfs(json_t *pointers)
{
    json_t *wanted = json_array();
    const char *oid = NULL;
    json_t *pointer = NULL;
    json_object_foreach (pointers, oid, pointer)
        json_array_append_new(wanted, json_string(oid));
    return json_pack("{s:o}", "lfs_wanted", wanted);
}

/* One job for each object: libcurl reports nothing while it uploads, and a job may stall only so long. */
static bool upload_lfs(const Passage *passage, json_t *pointers, GError **error)
{
    const char *oid = NULL;
    json_t *pointer = NULL;
    json_object_foreach (pointers, oid, pointer) {
        int64_t size = json_get_int(pointer, "size", -1);
        json_auto_t *args = json_pack("{s:s, s:I, s:I}", "oid", oid, "size", (json_int_t)size, "offset",
                                      (json_int_t)json_get_int(passage->push->lfs, oid, -1));
        RepoJob job = {.op = "lfs_put", .args = args, .file = &passage->push->file, .slack_s = size >> 16};
        json_auto_t *done = source_run_remote(passage->source, job, FORGE_WRITE, passage->wait, error);
        if (!done)
            return fail_prefix(error, "uploading %.300s", json_get_text(pointer, "path", ""));
    }
    return true;
}

static bool record_intent(const Passage *passage, const json_t *found, GError **error)
{
    Store *store = passage->source->repos->store;
    const char *mirror = passage->source->mirror;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction &&
           store_exec(store, error,
                      "INSERT INTO branches (mirror, branch, thread, sending) VALUES (?1, ?2, ?3, ?4) "
                      "ON CONFLICT DO UPDATE SET sending = ?4",
                      sql_text(mirror), sql_text(passage->branch), sql_int(passage->thread->id),
                      sql_text(passage->push->commit)) &&
           store_exec(store, error, "INSERT OR IGNORE INTO pushed_commits SELECT ?, ?, value FROM json_each(?)",
                      sql_int(passage->thread->id), sql_text(mirror), sql_json(json_object_get(found, "commits"))) &&
           store_commit(transaction, error);
}

/* The rules may have changed while the pack was inspected. */
static bool still_allowed(const Passage *passage, GError **error)
{
    const Source *source = passage->source;
    g_autoptr(Grant) grant =
        authorize_repo(source->repos->config, passage->thread->agent, source->grant->name, true, error);
    return grant != NULL;
}

static json_t *send_commit(const Passage *passage, const json_t *found, GError **error)
{
    Source *source = passage->source;
    const Push *push = passage->push;
    if (!still_allowed(passage, error) || !upload_lfs(passage, json_object_get(found, "lfs"), error) ||
        !still_allowed(passage, error) || !record_intent(passage, found, error))
        return NULL;
    json_auto_t *args = json_pack("{s:s, s:s, s:s*, s:b}", "commit", push->commit, "ref", push->ref, "old",
                                  passage->facts.remote_tip, "force", !json_get_bool(found, "fast_forward", false));
    ForgeAccess access = json_get_bool(found, "has_approved_workflows", false) ? FORGE_WRITE_WORKFLOWS : FORGE_WRITE;
    RepoJob job = {.op = "send", .args = args, .quarantine = passage->quarantine};
    json_auto_t *sent = source_run_remote(source, job, access, passage->wait, error);
    source_forget_fetch(source);
    if (!sent || !record_arrival(source, passage->thread->id, passage->branch, push->commit, error))
        return NULL;
    return json_steal(&sent);
}

static json_t *pass(const Passage *passage, GError **error)
{
    json_auto_t *found = inspect(passage, error);
    if (!found || !judge(passage, found, error))
        return NULL;
    json_t *pointers = json_object_get(found, "lfs");
    return json_object_size(pointers) > 0 && !passage->push->lfs ? want_lfs(pointers)
                                                                 : send_commit(passage, found, error);
}

json_t *push_send(Source *source, const Thread *thread, const Push *push, Wait wait, GError **error)
{
    Repos *repos = source->repos;
    g_autofree char *place = g_strconcat(source->mirror, ":", push->ref, NULL);
    g_autoptr(HeldKey) alone = keyed_lock_acquire(repos->locks, place, wait, error);
    g_autofree char *name = text_random_hex(12);
    g_autofree char *quarantine = g_build_filename(repos->quarantine_folder, name, NULL);
    g_auto(Passage) passage = {
        .source = source, .thread = thread, .push = push, .quarantine = quarantine, .wait = wait};
    if (!alone || !check_ref(&passage, error))
        return NULL;
    json_t *result = pass(&passage, error);
    file_remove_tree(AT_FDCWD, quarantine, NULL);
    return result;
}
