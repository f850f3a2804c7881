#include "bot/repos/overlay.h"

#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/secret.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/repos/approvals.h"
#include "bot/repos/branch_choice.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/existing.h"
#include "bot/repos/folder_guidance.h"
#include "bot/repos/gitconfig.h"
#include "bot/repos/guidance.h"
#include "bot/repos/memory.h"
#include "bot/repos/push.h"
#include "bot/repos/push_record.h"
#include "bot/repos/rulesets.h"
#include "bot/repos/signing.h"
#include "bot/store/files.h"
#include "bot/store/overlays.h"
#include "git/repo/results.h"
#include "workspace/protocol/layout.h"

/* The calls of one turn come close together, and need not each ask the remote. */
enum { READ_MAX_AGE_S = 20, MAX_NAMED = 20, MAX_NAME = 200 };

static const char *repo_of(const Tree *tree)
{
    return tree->source->grant->name;
}

static bool delete_overlay(const Context *context, const Tree *tree, GError **error)
{
    return overlay_row_delete(tree->source->repos->store, context->thread->id, repo_of(tree), error);
}

static bool save_overlay(const Context *context, const Tree *tree, GError **error)
{
    return overlay_row_save(tree->source->repos->store, context->thread->id, repo_of(tree), tree->commit, tree->changes,
                            error);
}

static Tree *open_source(Repos *repos, Context *context, const char *repo, int max_age_s, GError **error)
{
    g_autofree char *name = checkout_choose_repo(repos, context, repo, error);
    g_autoptr(Tree) tree = g_new0(Tree, 1);
    tree->source = name ? source_open(repos, context_grantee(context), name, false, context->wait, error) : NULL;
    if (!tree->source || !source_refresh(tree->source, max_age_s, context->wait, error) ||
        !access_note_read(tree->source, context->thread->id, error))
        return NULL;
    return checkout_row_find(repos->store, context->workspace->id, repo_of(tree), &tree->row, error)
               ? g_steal_pointer(&tree)
               : NULL;
}

static void show_guidance(const Context *context, const Tree *tree, GString *out)
{
    memory_tell(tree->source, context, out);
    if (context->direct)
        return;
    guidance_show_tree(context, tree, out);
    folder_guidance_list(tree->source, tree->row->base, context->wait, out);
}

static bool plan(const Context *context, Tree *tree, const char *ref, GError **error)
{
    row_free(tree->row);
    tree->row = checkout_plan(context, tree->source, ref, error);
    return tree->row != NULL;
}

static bool tell_rulesets(Context *context, const Tree *tree, GError **error)
{
    g_autoptr(Rulesets) rulesets = rulesets_begin_for(context, tree->source, tree->row->base);
    return !rulesets || rulesets_tell(rulesets, context, tree->row->branch, error);
}

static bool load_overlay(Context *context, Tree *tree, GError **error)
{
    if (!checkout_move_row_on(context, tree->source, &tree->row, error))
        return false;
    g_autoptr(OverlayRow) stored = NULL;
    if (!overlay_row_get(tree->source->repos->store, context->thread->id, repo_of(tree), &stored, error))
        return false;
    const char *tip = source_tip(tree->source, tree->row->branch)
                          ?: source_tip(tree->source, tree->row->base)
                          ?: source_tip(tree->source, tree->source->default_branch);
    tree->commit = g_strdup(stored ? stored->base : tip);
    tree->changes = stored ? json_incref(stored->changes) : json_object();
    return true;
}

/* A branch may be named like a link, as "fix#12" is. */
static Tree *enter_pull(Repos *repos, Context *context, const char *repo, const char *link, GError **error)
{
    g_autoptr(Tree) tree = strstr(link, "://") ? NULL : open_source(repos, context, repo, READ_MAX_AGE_S, NULL);
    if (tree && (tree->commit = g_strdup(source_tip(tree->source, link))))
        return g_steal_pointer(&tree);
    g_autoptr(Existing) existing = existing_find_pull(repos, context, repo, link, error);
    if (!existing)
        return NULL;
    Tree head = {.base = g_strdup(existing->base)};
    head.source = g_steal_pointer(&existing->source);
    head.commit = g_steal_pointer(&existing->commit);
    return g_memdup2(&head, sizeof head);
}

Tree *overlay_enter(Repos *repos, Context *context, const char *repo, const char *ref, GError **error)
{
    if (existing_is_link(ref))
        return enter_pull(repos, context, repo, ref, error);
    g_autoptr(Tree) tree = open_source(repos, context, repo, READ_MAX_AGE_S, error);
    if (tree && !text_is_empty(ref)) {
        tree->commit = tree_resolve(tree->source, ref, error);
        return tree->commit ? g_steal_pointer(&tree) : NULL;
    }
    bool is_new = tree && !tree->row;
    if (!tree || (is_new && !plan(context, tree, NULL, error)) || !load_overlay(context, tree, error))
        return NULL;
    if (is_new && !tell_rulesets(context, tree, error))
        return NULL;
    if (is_new)
        show_guidance(context, tree, context->notices);
    return g_steal_pointer(&tree);
}

static bool fail_unpushed(const Tree *tree, GError **error)
{
    return fail(error, ERROR_CONFLICT,
                "%s has changes that are not pushed" NEXT_STEP "Push them first, or open it with `discard`.",
                repo_of(tree));
}

static bool set_branch(const Context *context, Tree *tree, const char *base, const char *branch, GError **error)
{
    return checkout_set_branch(tree->source->repos->store, context->workspace->id, repo_of(tree), base, branch,
                               error) &&
           plan(context, tree, NULL, error);
}

static bool begin_at(const Context *context, Tree *tree, Start start, const char *branch, GError **error)
{
    g_free(tree->commit);
    tree->commit = g_strdup(start.commit);
    json_auto_t *exists = tree_run(tree, "log", "", NULL, NULL, context->wait, error);
    /* A tag or a commit is no branch's tip, so an overlay with no changes holds the place. */
    bool is_tip =
        g_strcmp0(start.commit, source_tip(tree->source, branch) ?: source_tip(tree->source, start.base)) == 0;
    return exists && (is_tip ? delete_overlay(context, tree, error) : save_overlay(context, tree, error)) &&
           set_branch(context, tree, start.base, branch, error);
}

/* The work starts again from `ref`, on a new branch if the old one has been pushed. */
static bool start_from(Context *context, Tree *tree, const char *ref, GError **error)
{
    Start start;
    const char *old_branch = tree->row->branch;
    if (g_str_equal(ref, old_branch) || g_str_equal(ref, tree->row->base))
        return true;
    if (json_object_size(tree->changes) > 0)
        return fail_unpushed(tree, error);
    if (!source_find_start(tree->source, ref, &start, error))
        return false;
    g_autofree char *branch =
        source_tip(tree->source, old_branch) ? checkout_new_branch(context, tree->source) : g_strdup(old_branch);
    return begin_at(context, tree, start, branch, error);
}

/* Changes come along only where the work merely takes a name. */
static bool use_branch(Context *context, Tree *tree, Opening opening, GError **error)
{
    g_auto(BranchChoice) choice = {0};
    if (!branch_choose(context, tree->source, tree->row, opening, &choice, error))
        return false;
    if (g_str_equal(choice.name, tree->row->branch))
        return true;
    if (choice.is_new && !opening.ref && !source_tip(tree->source, tree->row->branch))
        return set_branch(context, tree, choice.base, choice.name, error);
    if (json_object_size(tree->changes) > 0)
        return fail_unpushed(tree, error);
    return begin_at(context, tree, (Start){choice.base, choice.commit}, choice.name, error);
}

bool overlay_open(Repos *repos, Context *context, const char *repo, Opening opening, bool discard, GString *out,
                  GError **error)
{
    g_autoptr(Tree) tree = open_source(repos, context, repo, 0, error);
    bool is_new = tree && !tree->row;
    if (!tree || !plan(context, tree, NULL, error) || (discard && !delete_overlay(context, tree, error)) ||
        !load_overlay(context, tree, error) ||
        (opening.branch ? !use_branch(context, tree, opening, error)
                        : opening.ref && !start_from(context, tree, opening.ref, error)) ||
        (is_new && !tell_rulesets(context, tree, error)) ||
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

char *overlay_root(const Tree *tree)
{
    return g_build_filename(WORKSPACE_ROOT, tree->row ? tree->row->folder : strrchr(repo_of(tree), '/') + 1, NULL);
}

char *overlay_path(const Tree *tree, const char *named)
{
    g_autofree char *root = overlay_root(tree);
    g_autofree char *whole = g_canonicalize_filename(named, root);
    size_t length = strlen(root);
    if (strncmp(whole, root, length) != 0 || (whole[length] && whole[length] != '/'))
        return NULL;
    return g_strdup(whole + length + (whole[length] == '/'));
}

bool overlay_change(Context *context, Tree *tree, const char *path, GBytes *content, GError **error)
{
    if (!folder_guidance_check(context, path, error))
        return false;
    g_autoptr(Grant) writable =
        authorize_repo(tree->source->repos->config, context_grantee(context), repo_of(tree), true, error);
    if (!writable)
        return false;
    if ((content && g_bytes_get_size(content) > OVERLAY_MAX_FILE) ||
        (json_object_size(tree->changes) >= OVERLAY_MAX_FILES && !json_object_get(tree->changes, path)))
        return fail(error, ERROR_TOO_LARGE,
                    "without a workspace, a commit may change %d files of up to %d MiB" NEXT_STEP
                    "Push what you have, then go on.",
                    OVERLAY_MAX_FILES, OVERLAY_MAX_FILE >> 20);
    json_auto_t *file = content ? files_add(tree->source->repos->store, path, content, error) : json_null();
    if (!file)
        return false;
    json_object_set(tree->changes, path, content ? json_object_get(file, "id") : file);
    /* A path that git cannot hold must be refused now, or every later call would fail on it. */
    json_auto_t *fits = tree_run(tree, "list", "", NULL, NULL, context->wait, error);
    return fits && save_overlay(context, tree, error);
}

static char *commit_message(const Context *context, const char *message)
{
    g_autofree char *text = checkout_commit_message(context, message);
    g_autofree char *credit = gitconfig_credit(&context->principal);
    g_autofree char *whole = g_strdup_printf("%s\n\n%s\n", *text ? g_strstrip(text) : "Update files", credit);
    return secret_mask(whole);
}

/* The job never sees the key, so it makes a signed commit twice: for its text, and then with the signature. */
static json_t *run_compose(const Context *context, const Tree *tree, json_t *args, ComposedCommit *made, int *pack,
                           GError **error)
{
    Repos *repos = tree->source->repos;
    g_autofree char *committer = NULL;
    if (!signing_committer(repos, &committer, error))
        return NULL;
    if (committer) {
        json_object_set_new(args, "committer_email", json_string(committer));
        json_auto_t *first = tree_run(tree, "compose", "", args, NULL, context->wait, error);
        if (!first || !result_parse_compose(first, made, error))
            return NULL;
        g_autoptr(GBytes) text = g_bytes_new(made->text, strlen(made->text));
        g_autofree char *signature = made->commit ? signing_sign(repos, text, error) : NULL;
        if (made->commit && !signature)
            return NULL;
        json_object_set_new(args, "signature", json_text(signature));
    }
    json_auto_t *result = tree_run(tree, "compose", "", args, pack, context->wait, error);
    return result && result_parse_compose(result, made, error) ? json_steal(&result) : NULL;
}

/* Returns the job's result, which `made` borrows from. */
static json_t *compose(const Context *context, const Tree *tree, const OverlayRow *stored, const char *message,
                       ComposedCommit *made, int *pack, GError **error)
{
    Repos *repos = tree->source->repos;
    g_auto(CommitIdentity) identity = {0};
    if (!gitconfig_learn_identity(repos, context->wait, error) || !gitconfig_identity(repos, &identity, error))
        return NULL;
    /* So that a push which is repeated asks for no second approval. */
    g_autofree char *text =
        stored->message && text_is_empty(message) ? g_strdup(stored->message) : commit_message(context, message);
    int64_t time = stored->time ?: now_ms() / 1000;
    json_auto_t *args =
        json_pack("{s:s, s:s, s:o, s:I, s:s?}", "name", identity.name, "email", identity.email, "message",
                  json_text(text), "time", (json_int_t)time, "onto", source_tip(tree->source, tree->row->branch));
    json_auto_t *result = run_compose(context, tree, args, made, pack, error);
    if (!result ||
        !overlay_row_set_attempt(repos->store, context->thread->id, repo_of(tree), made->commit, text, time, error))
        return NULL;
    return json_steal(&result);
}

/* `push` needs its commit, that commit's parent and its pack. */
static bool send_commit(Context *context, const Tree *tree, const char *branch, Push push, GString *out, GError **error)
{
    g_autofree char *ref = g_strconcat(HEADS, branch, NULL);
    json_auto_t *no_lfs = json_object();
    push.ref = ref;
    push.lfs = no_lfs;
    /* Thimble itself says that it is untested, so that this does not depend on the model's account. */
    push.untested = true;
    push.announce = !context->direct;
    g_auto(PushResult) result = {0};
    if (!push_send(tree->source, context->thread, &push, &result, context->wait, error))
        return false;
    g_string_append_printf(out, "Pushed `%.12s` to `%s` of %s. " PUSH_UNTESTED "\n", push.commit, branch,
                           repo_of(tree));
    return true;
}

static void name_files(GString *out, const char *before, const json_t *paths, const char *after)
{
    size_t count = json_array_size(paths);
    for (size_t i = 0; i < MIN(count, MAX_NAMED); i++) {
        g_autofree char *name = text_one_line(json_string_value(json_array_get(paths, i)), MAX_NAME);
        g_string_append_printf(out, "%s`%s`", i ? ", " : before, name);
    }
    if (count > MAX_NAMED)
        g_string_append_printf(out, " and %zu more", count - MAX_NAMED);
    if (count > 0)
        g_string_append_printf(out, ".%s\n", after);
}

static void describe_commit(GString *out, const ComposedCommit *made)
{
    name_files(out, "Committed: ", made->committed, "");
    name_files(out, "Left out, because git ignores them: ", made->ignored,
               " To add one, change `.gitignore` and write the file again.");
}

bool overlay_push(Context *context, Tree *tree, const char *message, GString *out, GError **error)
{
    Source *source = tree->source;
    const char *branch = tree->row->branch;
    g_autoptr(Grant) writable =
        authorize_repo(source->repos->config, context_grantee(context), repo_of(tree), true, error);
    g_autoptr(Branch) row = NULL;
    g_autoptr(OverlayRow) stored = NULL;
    /* Settling comes first, since the arrival of a push deletes the overlay that it was made of. */
    if (!writable || !access_check_push(source->repos, context->thread, error) ||
        !source_refresh_again(source, 0, context->wait, error) ||
        !push_settled_branch(source, context->thread->id, branch, &row, context->wait, error) ||
        !overlay_row_get(source->repos->store, context->thread->id, repo_of(tree), &stored, error))
        return false;
    if (stored && json_object_size(stored->changes) > 0) {
        g_autofree char *instead =
            branch_rename_for_prefix(context, source, branch, row && (row->pushed || row->is_continued));
        if (instead && !set_branch(context, tree, tree->row->base, instead, error))
            return false;
        branch = tree->row->branch;
        auto_fd int pack = -1;
        ComposedCommit made;
        json_auto_t *result = compose(context, tree, stored, message, &made, &pack, error);
        if (result)
            describe_commit(out, &made);
        if (result && made.commit)
            return send_commit(context, tree, branch,
                               (Push){.commit = made.commit,
                                      .file = pack,
                                      .pack_size = made.pack_size,
                                      .parent = source_tip(source, branch) ?: stored->base},
                               out, error);
        if (!result || !delete_overlay(context, tree, error))
            return false;
    }
    if (!row || !(row->pushed || row->is_continued))
        return fail(error, ERROR_INVALID, "nothing in %s has been changed" NEXT_STEP "Change a file first.",
                    repo_of(tree));
    g_string_append_printf(out, "Nothing new to push: `%s` of %s is up to date.\n", branch, repo_of(tree));
    return true;
}

bool overlay_push_approved(Context *context, Tree *tree, const WorkflowApproval *approval, GString *out, GError **error)
{
    Store *store = tree->source->repos->store;
    g_autoptr(Grant) writable =
        authorize_repo(tree->source->repos->config, context_grantee(context), repo_of(tree), true, error);
    auto_fd int pack = writable ? files_open(store, approval->pack, error) : -1;
    if (pack < 0 || !source_refresh_again(tree->source, 0, context->wait, error))
        return false;
    bool is_there = false;
    if (!approval_find_pushed(tree->source, context, approval, approval->branch, &is_there, out, error))
        return false;
    Push push = {
        .commit = approval->id, .file = pack, .pack_size = lseek(pack, 0, SEEK_END), .parent = approval->parent};
    /* Later changes are whole files, so they hold on top of the commit as they did on its parent. */
    return (is_there || send_commit(context, tree, approval->branch, push, out, error)) &&
           overlay_row_move(store, context->thread->id, repo_of(tree), approval->parent, approval->id, error);
}
