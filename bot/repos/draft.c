#include "bot/repos/draft.h"

#include <string.h>

#include "base/fd.h"
#include "base/secret.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/gitconfig.h"
#include "bot/repos/push.h"
#include "bot/store/files.h"
#include "bot/store/history.h"
#include "workspace/protocol/layout.h"

/* The calls of one turn come close together, and need not each ask the remote. */
enum { READ_MAX_AGE_S = 20 };

static const char *repo_of(const Tree *tree)
{
    return tree->source->grant->name;
}

static json_t *find_draft(const Context *context, const Tree *tree, GError **error)
{
    return store_row(tree->source->repos->store, error, "SELECT * FROM overlays WHERE thread = ? AND repo = ?",
                     sql_int(context->thread->id), sql_text(repo_of(tree)));
}

static bool delete_draft(const Context *context, const Tree *tree, GError **error)
{
    return store_exec(tree->source->repos->store, error, "DELETE FROM overlays WHERE thread = ? AND repo = ?",
                      sql_int(context->thread->id), sql_text(repo_of(tree)));
}

static bool save_draft(const Context *context, const Tree *tree, GError **error)
{
    return store_exec(
        tree->source->repos->store, error, "REPLACE INTO overlays (thread, repo, base, changes) VALUES (?, ?, ?, ?)",
        sql_int(context->thread->id), sql_text(repo_of(tree)), sql_text(tree->commit), sql_json(tree->changes));
}

static Tree *open_source(Repos *repos, Context *context, const char *repo, int max_age_s, GError **error)
{
    g_autofree char *name = checkout_choose_repo(repos, context, repo, error);
    g_autoptr(Tree) tree = g_new0(Tree, 1);
    tree->source = name ? source_open(repos, context->agent, name, false, context->wait, error) : NULL;
    if (!tree->source || !source_refresh(tree->source, max_age_s, context->wait, error))
        return NULL;
    return checkout_row_find(repos->store, context->workspace->id, repo_of(tree), &tree->row, error)
               ? g_steal_pointer(&tree)
               : NULL;
}

static void show_guidance(const Context *context, const Tree *tree, GString *out)
{
    g_autoptr(GBytes) agents =
        context->direct ? NULL : tree_read(tree, "AGENTS.md", MAX_GUIDANCE_FILE, context->wait, NULL);
    g_autoptr(GBytes) claude =
        context->direct ? NULL : tree_read(tree, "CLAUDE.md", MAX_GUIDANCE_FILE, context->wait, NULL);
    checkout_show_guidance(repo_of(tree), agents, claude, out);
}

static bool plan(const Context *context, Tree *tree, const char *ref, GError **error)
{
    row_free(tree->row);
    tree->row = checkout_plan(context, tree->source, ref, error);
    return tree->row != NULL;
}

static bool load_draft(Context *context, Tree *tree, GError **error)
{
    if (!checkout_move_row_on(context, tree->source, &tree->row, error))
        return false;
    json_auto_t *draft = find_draft(context, tree, error);
    const char *tip = source_tip(tree->source, tree->row->branch)
                          ?: source_tip(tree->source, tree->row->base)
                          ?: source_tip(tree->source, tree->source->default_branch);
    tree->commit = g_strdup(json_is_object(draft) ? json_get_text(draft, "base", NULL) : tip);
    tree->changes = json_is_object(draft) ? json_incref(json_object_get(draft, "changes")) : json_object();
    return draft != NULL;
}

Tree *draft_enter(Repos *repos, Context *context, const char *repo, const char *ref, GError **error)
{
    g_autoptr(Tree) tree = open_source(repos, context, repo, READ_MAX_AGE_S, error);
    if (tree && !text_is_empty(ref)) {
        tree->commit = tree_resolve(tree->source, ref, error);
        return tree->commit ? g_steal_pointer(&tree) : NULL;
    }
    bool is_new = tree && !tree->row;
    if (!tree || (is_new && !plan(context, tree, NULL, error)) || !load_draft(context, tree, error))
        return NULL;
    if (is_new)
        show_guidance(context, tree, context->notices);
    return g_steal_pointer(&tree);
}

/* The work starts again from `ref`, on a new branch if the old one has been pushed. */
static bool start_from(Context *context, Tree *tree, const char *ref, GError **error)
{
    Start start;
    const char *old_branch = tree->row->branch;
    if (g_str_equal(ref, old_branch) || g_str_equal(ref, tree->row->base))
        return true;
    if (json_object_size(tree->changes) > 0)
        return fail(error, ERROR_CONFLICT,
                    "%s has changes that are not pushed" NEXT_STEP "Push them first, or open it with `discard`.",
                    repo_of(tree));
    if (!source_find_start(tree->source, ref, &start, error))
        return false;
    g_autofree char *branch =
        source_tip(tree->source, old_branch) ? checkout_new_branch(context, tree->source) : g_strdup(old_branch);
    g_free(tree->commit);
    tree->commit = g_strdup(start.commit);
    json_auto_t *exists = tree_run(tree, "log", "", NULL, NULL, context->wait, error);
    /* A tag or a commit is no branch's tip, so a draft with no changes holds the place. */
    bool is_tip = g_strcmp0(start.commit, source_tip(tree->source, start.base)) == 0;
    return exists && (is_tip ? delete_draft(context, tree, error) : save_draft(context, tree, error)) &&
           store_exec(tree->source->repos->store, error,
                      "UPDATE checkouts SET base = ?, branch = ? WHERE workspace = ? AND repo = ?",
                      sql_text(start.base), sql_text(branch), sql_int(context->workspace->id),
                      sql_text(repo_of(tree))) &&
           plan(context, tree, NULL, error);
}

bool draft_open(Repos *repos, Context *context, const char *repo, const char *ref, bool discard, GString *out,
                GError **error)
{
    g_autoptr(Tree) tree = open_source(repos, context, repo, 0, error);
    if (!tree || !plan(context, tree, NULL, error) || (discard && !delete_draft(context, tree, error)) ||
        !load_draft(context, tree, error) || (!text_is_empty(ref) && !start_from(context, tree, ref, error)) ||
        !checkout_make_current(repos->store, context->workspace->id, repo_of(tree), error))
        return false;
    g_string_append_printf(
        out,
        "%s is open without a checkout: its files can be read%s, but nothing in it can be run. This thread's "
        "branch is `%s`, from `%s`.\n",
        repo_of(tree), tree->source->grant->write ? ", changed and pushed" : "", tree->row->branch, tree->row->base);
    show_guidance(context, tree, out);
    return true;
}

char *draft_path(const Tree *tree, const char *named)
{
    g_autofree char *root =
        g_build_filename(WORKSPACE_ROOT, tree->row ? tree->row->folder : strchr(repo_of(tree), '/') + 1, NULL);
    g_autofree char *whole = g_canonicalize_filename(named, root);
    size_t length = strlen(root);
    if (strncmp(whole, root, length) != 0 || (whole[length] && whole[length] != '/'))
        return NULL;
    return g_strdup(whole + length + (whole[length] == '/'));
}

bool draft_change(Context *context, Tree *tree, const char *path, GBytes *content, GError **error)
{
    g_autoptr(Grant) writable = authorize_repo(tree->source->repos->config, context->agent, repo_of(tree), true, error);
    if (!writable)
        return false;
    if ((content && g_bytes_get_size(content) > DRAFT_MAX_FILE) ||
        (json_object_size(tree->changes) >= DRAFT_MAX_FILES && !json_object_get(tree->changes, path)))
        return fail(error, ERROR_TOO_LARGE,
                    "without a workspace, a commit may change %d files of up to %d MiB" NEXT_STEP
                    "Push what you have, then go on.",
                    DRAFT_MAX_FILES, DRAFT_MAX_FILE >> 20);
    json_auto_t *file = content ? files_add(tree->source->repos->store, path, content, error) : json_null();
    if (!file)
        return false;
    json_object_set(tree->changes, path, content ? json_object_get(file, "id") : file);
    /* A path that git cannot hold must be refused now, or every later call would fail on it. */
    json_auto_t *fits = tree_run(tree, "list", "", NULL, NULL, context->wait, error);
    return fits && save_draft(context, tree, error);
}

static json_t *commit_arguments(const Context *context, const Tree *tree, const char *message, GError **error)
{
    g_autofree char *text = checkout_commit_message(context, message);
    g_autofree char *credit = gitconfig_credit(&context->principal);
    g_autofree char *whole = g_strdup_printf("%s\n\n%s\n", *text ? g_strstrip(text) : "Update files", credit);
    g_autofree char *masked = secret_mask(whole);
    /* An approval is for one commit, so a push that brings no new message repeats the last attempt's. */
    json_auto_t *args =
        store_row(tree->source->repos->store, error,
                  "UPDATE overlays SET time = coalesce(time, ?), message = iif(?, ?3, coalesce(message, ?3))"
                  " WHERE thread = ? AND repo = ? RETURNING message, time",
                  sql_int(now_ms() / 1000), sql_int(!text_is_empty(message)), sql_text(masked),
                  sql_int(context->thread->id), sql_text(repo_of(tree)));
    if (!json_is_object(args))
        return args ? or_null(fail(error, ERROR_CONFLICT, "the changes are gone")) : NULL;
    g_auto(CommitIdentity) identity = {0};
    if (!gitconfig_learn_identity(tree->source->repos, context->wait, error) ||
        !gitconfig_identity(tree->source->repos, &identity, error))
        return NULL;
    json_object_update_new(args, json_pack("{s:s, s:s}", "name", identity.name, "email", identity.email));
    json_object_set_new(args, "onto", json_text(source_tip(tree->source, tree->row->branch)));
    return json_steal(&args);
}

static bool send_commit(Context *context, const Tree *tree, const json_t *made, int pack, GString *out, GError **error)
{
    const char *branch = tree->row->branch;
    g_autofree char *ref = g_strconcat(HEADS, branch, NULL);
    json_auto_t *no_lfs = json_object();
    const Push push = {.ref = ref,
                       .commit = json_get_text(made, "commit", ""),
                       .file = pack,
                       .pack_size = json_get_int(made, "pack_size", 0),
                       .lfs = no_lfs};
    g_autoptr(GError) refusal = NULL;
    json_auto_t *sent = push_send(tree->source, context->thread, &push, context->wait, &refusal);
    g_autofree char *subject = g_strjoin(" ", repo_of(tree), ref, NULL);
    history_record(tree->source->repos->store,
                   &(HistoryEntry){context->thread->id, "thimble", "git.push", subject, made, refusal});
    if (!sent)
        return fail_take(error, &refusal);

    g_autofree char *text =
        g_strdup_printf("Pushed `%.12s` to `%s` of %s. " DRAFT_UNTESTED, push.commit, branch, repo_of(tree));
    g_autofree char *key = g_strconcat("untested-", push.commit, NULL);
    g_string_append_printf(out, "%s\n", text);
    /* Said by Thimble itself, so that it does not depend on the model's account. */
    return context->direct ||
           post_add(tree->source->repos->conversations, context->thread, &(Post){.key = key, .text = text}, error);
}

bool draft_push(Context *context, Tree *tree, const char *message, GString *out, GError **error)
{
    g_autoptr(Grant) writable = authorize_repo(tree->source->repos->config, context->agent, repo_of(tree), true, error);
    if (!writable || !source_refresh(tree->source, 0, context->wait, error))
        return false;
    auto_fd int pack = -1;
    json_auto_t *made = NULL;
    if (json_object_size(tree->changes) > 0) {
        json_auto_t *args = commit_arguments(context, tree, message, error);
        made = args ? tree_run(tree, "compose", "", args, &pack, context->wait, error) : NULL;
        if (!made)
            return false;
    }
    if (json_object_get(made, "commit"))
        return send_commit(context, tree, made, pack, out, error) && delete_draft(context, tree, error);

    /* This also settles a push that a restart cut off after it had arrived. */
    const char *branch = tree->row->branch;
    json_auto_t *record = push_branch_record(tree->source, branch, error);
    if (!record || (made && !delete_draft(context, tree, error)))
        return false;
    if (!json_get_text(record, "pushed", NULL))
        return fail(error, ERROR_INVALID, "nothing in %s has been changed" NEXT_STEP "Change a file first.",
                    repo_of(tree));
    g_string_append_printf(out, "Nothing new to push: `%s` of %s is up to date.\n", branch, repo_of(tree));
    return true;
}
