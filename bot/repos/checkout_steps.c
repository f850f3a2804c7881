#include "bot/repos/checkout_steps.h"

#include <string.h>

#include "base/dialect.h"
#include "base/regex.h"
#include "base/secret.h"
#include "bot/repos/access.h"
#include "bot/repos/branch_choice.h"
#include "bot/repos/gitconfig.h"
#include "bot/repos/script.h"
#include "bot/workspaces/guest.h"

enum { MAX_SLUG = 32, MAX_SUBJECT = 72, MAX_MARK_FILE = 4096 };

char *checkout_choose_repo(Repos *repos, const Context *context, const char *repo, GError **error)
{
    if (!access_check(repos, context->thread, context->wait, error))
        return NULL;
    if (!text_is_empty(repo))
        return g_strdup(repo);
    g_autoptr(CheckoutRow) current = NULL;
    if (!checkout_row_find(repos->store, context->workspace->id, NULL, &current, error))
        return NULL;
    return current ? g_strdup(current->repo)
                   : grant_default_repo(repos->config, context_grantee(context), context_channel(context), error);
}

static const char *title_of(const Context *context)
{
    return context->thread ? context->thread->title : "";
}

char *checkout_commit_message(const Context *context, const char *message)
{
    g_autofree char *title = secret_mask(title_of(context));
    if (message && message[strspn(message, " \t\r\n")])
        return secret_mask(message);
    return text_is_empty(title) || title[0] == '!' ? g_strdup("") : text_one_line(title, MAX_SUBJECT);
}

static char *slug_of(const char *title)
{
    GString *slug = g_string_new(NULL);
    g_autofree char *masked = secret_mask(title[0] == '!' ? "" : title);
    g_autofree char *ascii = g_str_to_ascii(masked, "C");
    g_auto(GStrv) words = g_regex_split(REGEX("[^A-Za-z0-9]+", 0), ascii, 0);
    for (char **word = words; *word && slug->len + strlen(*word) < MAX_SLUG; word++)
        if (**word)
            g_string_append_printf(slug, "%s-", *word);
    return g_string_free(g_string_ascii_down(slug->len ? slug : g_string_append(slug, "work-")), FALSE);
}

char *checkout_new_branch(const Context *context, const Source *source)
{
    g_autofree char *slug = slug_of(title_of(context));
    g_autofree char *prefix = setting_text(source->repos->config, SETTING_branch_prefix);
    for (;;) {
        g_autofree char *suffix = text_random_hex(3);
        g_autofree char *branch = g_strconcat(prefix, slug, suffix, NULL);
        if (!source_tip(source, branch))
            return g_steal_pointer(&branch);
    }
}

/* NAME, unless that is taken or would be hidden. */
static char *choose_folder(const GPtrArray *rows, const char *repo)
{
    const char *name = strrchr(repo, '/') + 1;
    bool is_free = !strchr(".-", name[0]);
    for (guint i = 0; i < rows->len; i++)
        is_free &= !g_str_equal(((const CheckoutRow *)rows->pdata[i])->folder, name);
    return is_free ? g_strdup(name) : g_strdelimit(g_strdup(repo), "/", '+');
}

CheckoutRow *checkout_plan(const Context *context, const Source *source, const char *ref, GError **error)
{
    Store *store = source->repos->store;
    Start start;
    g_autoptr(GPtrArray) rows = checkout_rows(store, context->workspace->id, error);
    if (!rows || !source_find_start(source, ref, &start, error))
        return NULL;
    g_autofree char *folder = choose_folder(rows, source->grant->name);
    g_autofree char *branch = checkout_new_branch(context, source);
    CheckoutRow row = {.workspace = context->workspace->id,
                       .repo = source->grant->name,
                       .mirror = source->mirror,
                       .folder = folder,
                       .default_branch = source->default_branch,
                       .base = (char *)start.base,
                       .branch = branch,
                       .recipe_commit = (char *)(source_tip(source, source->default_branch) ?: "")};
    return checkout_row_put(store, &row, error);
}

char *checkout_directory(const CheckoutRow *row)
{
    return g_build_filename(WORKSPACE_ROOT, row->folder, NULL);
}

static GBytes *read_file(Repos *repos, const Context *context, const CheckoutRow *row, const char *name, size_t limit,
                         GError **error)
{
    g_autofree char *path = g_build_filename(WORKSPACE_ROOT, row->folder, name, NULL);
    return guest_read_file(repos->workspaces, context->workspace, path, limit, context->wait, error);
}

bool checkout_exists(Repos *repos, const Context *context, const CheckoutRow *row, bool *exists, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) mark = read_file(repos, context, row, ".git/thimble", MAX_MARK_FILE, &cause);
    *exists = mark != NULL;
    return mark || error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
}

static bool reload(Store *store, CheckoutRow **row, GError **error)
{
    CheckoutRow *stored = NULL;
    if (!checkout_row_find(store, (*row)->workspace, (*row)->repo, &stored, error))
        return false;
    if (!stored)
        return fail(error, ERROR_WORKSPACE_LOST, "the workspace has been deleted");
    row_free(*row);
    *row = stored;
    return true;
}

/* Records a change of files, after which set-up is due. `base` and `branch` may point into the row. */
static bool start_over(Store *store, CheckoutRow **row, const char *base, const char *branch, GError **error)
{
    return checkout_start_over(store, (*row)->workspace, (*row)->repo, base, branch, error) &&
           reload(store, row, error);
}

/* A checkout that borrows the mirror needs no fetch: only these lines, as its packed-refs file. */
static char *packed_refs(const Source *source)
{
    GString *lines = g_string_new(NULL);
    const char *ref = NULL;
    json_t *id = NULL;
    json_object_foreach (source->refs, ref, id) {
        if (g_str_has_prefix(ref, HEADS))
            g_string_append_printf(lines, "%s refs/remotes/origin/%s\n", json_string_value(id), ref + strlen(HEADS));
        else if (!g_str_has_suffix(ref, "^{}"))
            g_string_append_printf(lines, "%s %s\n", json_string_value(id), ref);
    }
    return g_string_free(lines, FALSE);
}

static ScriptResult *run_checkout_script(Context *context, const Source *source, const CheckoutRow *row,
                                         const char *commit, GError **error)
{
    g_autofree char *borrowed = NULL;
    if (!workspace_borrowed(source->repos->workspaces, context->workspace, &borrowed, error))
        return NULL;
    g_autofree char *refs = g_strcmp0(borrowed, source->mirror) == 0 ? packed_refs(source) : NULL;
    g_autofree char *origin = gitconfig_origin(source->repos, source->grant);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, source->grant->name, row->folder, origin, source->default_branch, row->base,
                            row->branch, commit ?: "", refs ? WORKSPACE_BORROWED : "", NULL);
    recipe_add_setup_inputs(builder);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    Script script = {"checkout.sh", (const char *const *)args, .input = refs};
    return script_run_with_notices(source->repos, context, &script, error);
}

bool checkout_create(Context *context, const Source *source, CheckoutRow **row, const char *ref, bool *is_set_up,
                     GError **error)
{
    g_autofree char *from = g_strdup(ref ?: source_tip(source, (*row)->base) ? (*row)->base : NULL);
    Start start;
    if (!source_find_start(source, from, &start, error) ||
        !start_over(source->repos->store, row, start.base, (*row)->branch, error))
        return false;
    g_autoptr(ScriptResult) result = run_checkout_script(context, source, *row, start.commit, error);
    *is_set_up = result && result->set_up;
    return result != NULL;
}

static const char *const change_finders[] = {"generated.sh", "stage.sh", NULL};

bool checkout_switch(Context *context, const Source *source, CheckoutRow **row, const char *ref, GError **error)
{
    Start start;
    if (g_str_equal(ref, (*row)->branch) || g_str_equal(ref, (*row)->base))
        return true;
    if (!source_find_start(source, ref, &start, error))
        return false;
    g_autofree char *branch = checkout_new_branch(context, source);
    g_autofree char *directory = checkout_directory(*row);
    const char *args[] = {start.base, branch, start.commit ?: "", (*row)->branch, NULL};
    Script script = {"switch.sh", args, .directory = directory, .parts = change_finders};
    g_autoptr(ScriptResult) result = script_run_with_notices(source->repos, context, &script, error);
    return result && start_over(source->repos->store, row, start.base, branch, error);
}

bool checkout_use_branch(Context *context, Source *source, CheckoutRow **row, Opening opening, GError **error)
{
    g_auto(BranchChoice) choice = {0};
    if (!branch_choose(context, source, *row, opening, &choice, error))
        return false;
    if (g_str_equal(choice.name, (*row)->branch) && !opening.in_place)
        return true;
    g_autofree char *directory = checkout_directory(*row);
    const char *args[] = {
        choice.name, choice.base, choice.commit ?: "", opening.ref ?: "", opening.in_place ? "yes" : "", NULL};
    Script script = {"use_branch.sh", args, .directory = directory, .parts = change_finders};
    g_autoptr(ScriptResult) result = script_run_with_notices(source->repos, context, &script, error);
    if (!result || !result->set_up)
        return result && start_over(source->repos->store, row, choice.base, choice.name, error);
    return checkout_set_branch(source->repos->store, (*row)->workspace, (*row)->repo, choice.base, choice.name,
                               error) &&
           reload(source->repos->store, row, error);
}

static bool move_on(Context *context, const Source *source, CheckoutRow **row, const EndedPull *ended, bool on_disk,
                    GError **error)
{
    const char *base = source_tip(source, (*row)->base) ? (*row)->base : source->default_branch;
    g_autofree char *branch = checkout_new_branch(context, source);
    context_notice(context,
                   dialect_text("The pull request of `%s` was %s, so the work goes on in `%s`, from the latest `%s`."),
                   (*row)->branch, ended->state, branch, base);
    g_autofree char *directory = checkout_directory(*row);
    g_autofree char *prefix = setting_text(source->repos->config, SETTING_branch_prefix);
    const char *args[] = {base, branch, ended->head ?: "", ended->pushed ?: "", prefix, (*row)->branch, NULL};
    Script script = {"move_on.sh", args, .directory = directory};
    g_autoptr(ScriptResult) moved = on_disk ? script_run_with_notices(source->repos, context, &script, error) : NULL;
    return (moved || !on_disk) && start_over(source->repos->store, row, base, branch, error);
}

bool checkout_move_on(Context *context, const Source *source, CheckoutRow **row, const EndedPull *ended, GError **error)
{
    return move_on(context, source, row, ended, true, error);
}

bool checkout_move_row_on(Context *context, Source *source, CheckoutRow **row, GError **error)
{
    g_autoptr(EndedPull) ended = NULL;
    if (!checkout_ended_pull(source->repos->store, *row, &ended, error))
        return false;
    return !ended ||
           (source_refresh(source, 0, context->wait, error) && move_on(context, source, row, ended, false, error));
}
