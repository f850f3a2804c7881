/* The way of every workspace tool into its repository. The disk, not the store, says what is there. */
#include <string.h>

#include "base/task.h"
#include "bot/repos/gitconfig.h"
#include "bot/repos/move_on.h"
#include "bot/repos/saved.h"
#include "bot/repos/script.h"
#include "bot/repos/working_copy.h"
#include "bot/workspaces/bases.h"
#include "bot/workspaces/guest.h"

enum { MAX_GITCONFIG = 4 << 20, MAX_FETCH_AGE_MS = 30000 };

typedef struct {
    Repos *repos;
    Context *context;
    const char *repo; /* optional */
    bool opening;     /* by open_repo, which shows the guidance itself */
    const char *ref;  /* optional */
    Source *source;   /* NULL if there is no repository */
    json_t *row;
    bool made; /* the checkout is new */
} Entry;

static void entry_clear(Entry *entry)
{
    source_free(entry->source);
    json_decref(entry->row);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, entry_clear)

static bool set_row(Entry *entry, json_t *row)
{
    json_decref(entry->row);
    entry->row = row;
    return row != NULL;
}

static bool open_named(Entry *entry, const char *name, GError **error)
{
    Context *context = entry->context;
    entry->source = source_open(entry->repos, context->agent, name, false, context->wait, error);
    return entry->source && set_row(entry, working_copy_find(entry->repos, context, entry->source->grant->name, error));
}

static bool choose(Entry *entry, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *name = working_copy_choose(entry->repos, entry->context, entry->repo, &cause);
    if (name)
        return open_named(entry, name, error);
    return (!entry->opening && error_is(cause, ERROR_REPO_NOT_CHOSEN)) || fail_take(error, &cause);
}

/* A thread's first checkout must have what was pushed before it asked, so any fetch since then will do. */
static double tolerable_age_s(const Entry *entry)
{
    int64_t waited_ms = now_ms() - entry->context->began_ms - 1;
    return json_is_null(entry->row) && !entry->ref ? (double)CLAMP(waited_ms, 0, MAX_FETCH_AGE_MS) / 1000 : 0;
}

/* Fetches once, and makes sure that there is a row. */
static bool refresh(Entry *entry, GError **error)
{
    if (entry->source->refs)
        return true;
    context_progress(entry->context, "Fetching", entry->source->grant->name);
    return source_refresh(entry->source, tolerable_age_s(entry), entry->context->wait, error) &&
           set_row(entry, working_copy_plan(entry->context, entry->source, entry->ref, error));
}

static bool make_if_missing(Entry *entry, GError **error)
{
    bool exists = false;
    if (!working_copy_exists(entry->repos, entry->context, entry->row, &exists, error))
        return false;
    entry->made = !exists;
    if (exists)
        return true;
    if (!refresh(entry, error))
        return false;
    context_progress(entry->context, "Checking out", entry->source->grant->name);
    return working_copy_make(entry->context, entry->source, entry->row, entry->ref, error);
}

/* A repository that cannot be checked out now keeps its saved work on the disk until it can. */
static bool restore_others(const Entry *entry, GError **error)
{
    Context *context = entry->context;
    json_auto_t *rows =
        store_rows(entry->repos->store, error, "SELECT repo FROM checkouts WHERE workspace = ? AND repo != ?",
                   sql_int(context->workspace->id), sql_text(json_get_text(entry->row, "repo", "")));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = json_get_text(json_array_get(rows, i), "repo", "");
        g_auto(Entry) other = {.repos = entry->repos, .context = context};
        g_autoptr(GError) cause = NULL;
        if (!open_named(&other, name, &cause) || !make_if_missing(&other, &cause))
            context_notice(context, "%s was not checked out again: %s", name, cause->message);
    }
    return rows && wait_check(context->wait, error);
}

static char *read_gitconfig(Repos *repos, const Context *context, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content = guest_read_file(repos->workspaces, context->workspace, HOME_STATE "/gitconfig",
                                                MAX_GITCONFIG, context->wait, &cause);
    if (content)
        return text_from_bytes(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    return error_is(cause, ERROR_NOT_FOUND) ? g_strdup("") : or_null(fail_take(error, &cause));
}

/* The first time, git must also be told to read it. */
static bool write_gitconfig(Repos *repos, const Context *context, const char *text, bool replaces, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    if (replaces)
        return guest_write_file(repos->workspaces, context->workspace, HOME_STATE "/gitconfig", content, context->wait,
                                error);
    Script script = {"configure.sh", .input = text};
    json_auto_t *result = script_run(repos, context->workspace, &script, context->wait, error);
    return result != NULL;
}

/* The configuration is written after saved work is unpacked, so a disk that has it has the work too. */
static bool furnish_disk(Repos *repos, Context *context, bool *unpacked, GError **error)
{
    g_autofree char *present = read_gitconfig(repos, context, error);
    g_autofree char *wanted = gitconfig_text(repos, context);
    if (!present || !saved_mark_dirty(repos, context->workspace, error))
        return false;
    bool is_new_disk = strncmp(present, wanted, strcspn(wanted, "\n")) != 0;
    if (is_new_disk && !saved_unpack(repos, context, unpacked, error))
        return false;
    if (!g_str_equal(present, wanted) && !write_gitconfig(repos, context, wanted, *present != '\0', error))
        return fail_prefix(error, "configuring git");
    /* Another machine may be lost before the work is saved again. */
    if (*unpacked && !workspace_is_remote(repos->workspaces, context->workspace))
        saved_discard(repos, context->workspace);
    return true;
}

static WorkspaceSeed seed_of(const Entry *entry)
{
    const Source *source = entry->source;
    return source ? (WorkspaceSeed){source->mirror, source->grant->name} : (WorkspaceSeed){0};
}

static void wake_early(void *data)
{
    const Entry *entry = data;
    const Context *context = entry->context;
    workspace_wake_early(entry->repos->workspaces, context->workspace, seed_of(entry), context->wait);
}

/* Neither needs the other, once the mirror exists. */
static bool refresh_while_waking(Entry *entry, GError **error)
{
    const Context *context = entry->context;
    bool may_overlap = source_was_fetched(entry->source) && context->workspace->owner == OWNER_THREAD &&
                       g_file_test(entry->source->folder, G_FILE_TEST_IS_DIR);
    Task *waking = may_overlap ? task_start(wake_early, entry, NULL) : NULL;
    bool refreshed = refresh(entry, error);
    task_join(waking);
    if (waking && !refreshed)
        workspace_undo_early(entry->repos->workspaces, context->workspace);
    return refreshed;
}

static bool wake(Entry *entry, GError **error)
{
    Context *context = entry->context;
    const Source *source = entry->source;
    bool has_mirror = source && g_str_equal(json_get_text(entry->row, "mirror", ""), source->mirror) &&
                      g_file_test(source->folder, G_FILE_TEST_IS_DIR);
    WorkspaceWake how = WORKSPACE_WAS_AWAKE;
    if ((source && (!has_mirror || entry->ref) && !refresh_while_waking(entry, error)) ||
        !workspace_wake(entry->repos->workspaces, context, seed_of(entry), &how, error))
        return false;
    bool unpacked = false;
    return (how == WORKSPACE_WAS_AWAKE ||
            store_exec(entry->repos->store, error,
                       "UPDATE checkouts SET state = 'asleep' WHERE workspace = ? AND state = 'ready'",
                       sql_int(context->workspace->id))) &&
           furnish_disk(entry->repos, context, &unpacked, error) && (!unpacked || restore_others(entry, error));
}

static bool bring_into_place(Entry *entry, GError **error)
{
    Context *context = entry->context;
    if (!make_if_missing(entry, error) || !move_on_if_ended(context, entry->source, entry->row, true, error) ||
        (!entry->made && entry->ref && !working_copy_switch(context, entry->source, entry->row, entry->ref, error)))
        return false;
    if (entry->made && !entry->opening && !context->direct && context->notices)
        working_copy_guidance(entry->repos, context, entry->row, context->notices);
    if (entry->opening && !working_copy_make_current(entry->repos, context, entry->source->grant->name, error))
        return false;
    return set_row(entry, working_copy_find(entry->repos, context, entry->source->grant->name, error));
}

static Checkout *prepare(Entry *entry, GError **error)
{
    Context *context = entry->context;
    const json_t *row = entry->row;
    g_autoptr(Checkout) checkout = g_new0(Checkout, 1);
    checkout->grant = g_steal_pointer(&entry->source->grant);
    checkout->directory = g_build_filename(WORKSPACE_ROOT, json_get_text(row, "folder", ""), NULL);
    checkout->default_branch = g_strdup(json_get_text(row, "default_branch", ""));
    checkout->branch = g_strdup(json_get_text(row, "branch", ""));
    checkout->base = g_strdup(json_get_text(row, "base", ""));
    const char *state = json_get_text(row, "state", "");
    /* What `start` leaves on a disk, such as a server's lock file, must not be copied to every thread. */
    RecipeDue due = {.advice = entry->made || g_str_equal(state, "new"),
                     .setup = g_str_equal(state, "new"),
                     .start = !g_str_equal(state, "ready") && context->workspace->owner != OWNER_BASE};
    if (!recipe_prepare(entry->repos, context, checkout, due, error))
        return NULL;
    if (!g_str_equal(state, "ready") &&
        !store_exec(entry->repos->store, error, "UPDATE checkouts SET state = 'ready' WHERE workspace = ? AND repo = ?",
                    sql_int(context->workspace->id), sql_text(checkout->grant->name)))
        return NULL;
    return g_steal_pointer(&checkout);
}

static Checkout *without_repository(void)
{
    Checkout *checkout = g_new0(Checkout, 1);
    checkout->directory = g_strdup(WORKSPACE_ROOT);
    checkout->env = json_object();
    return checkout;
}

static Checkout *enter(Entry *entry, GError **error)
{
    if (!choose(entry, error) || !wake(entry, error) || (entry->source && !bring_into_place(entry, error)))
        return NULL;
    if (saved_has_offers(entry->repos, entry->context->workspace) &&
        !(restore_others(entry, error) && saved_offer(entry->repos, entry->context, error)))
        return NULL;
    Checkout *checkout = entry->source ? prepare(entry, error) : without_repository();
    /* Waking, checking out and setting up have each shown their own step. */
    if (checkout)
        context_progress(entry->context, entry->context->step, entry->context->subject);
    return checkout;
}

Checkout *checkout_enter(Repos *repos, Context *context, const char *repo, GError **error)
{
    g_auto(Entry) entry = {.repos = repos, .context = context, .repo = repo};
    return enter(&entry, error);
}

Checkout *checkout_open(Repos *repos, Context *context, const char *repo, const char *ref, GString *out, GError **error)
{
    g_auto(Entry) entry = {
        .repos = repos, .context = context, .repo = repo, .opening = true, .ref = text_is_empty(ref) ? NULL : ref};
    g_autoptr(Checkout) checkout = enter(&entry, error);
    if (!checkout)
        return NULL;
    g_assert(checkout->grant);
    g_string_append_printf(out, "%s is open at `%s`. This thread's branch is `%s`, from `%s`.%s\n",
                           checkout->grant->name, checkout->directory, checkout->branch, checkout->base,
                           checkout->grant->write ? "" : " The grant is read-only, so nothing can be pushed.");
    if (!context->direct)
        working_copy_guidance(repos, context, entry.row, out);
    return g_steal_pointer(&checkout);
}

void checkout_anticipate(Repos *repos, Context *context, bool may_create)
{
    g_auto(Entry) entry = {.repos = repos, .context = context};
    if (!choose(&entry, NULL) || !entry.source || !g_file_test(entry.source->folder, G_FILE_TEST_IS_DIR))
        return;
    if (may_create && !source_was_fetched(entry.source) && !source_refresh(entry.source, 0, context->wait, NULL))
        return;
    workspace_wake_early(repos->workspaces, context->workspace, may_create ? seed_of(&entry) : (WorkspaceSeed){0},
                         context->wait);
    if (may_create)
        source_refresh(entry.source, tolerable_age_s(&entry), context->wait, NULL);
}

char *checkout_unbind(Repos *repos, Context *context, const Checkout *checkout, GError **error)
{
    const char *args[] = {checkout->grant->name, checkout->default_branch, checkout->branch, NULL};
    Script script = {"unbind.sh", args, .directory = checkout->directory};
    json_auto_t *result = script_run(repos, context->workspace, &script, context->wait, error);
    if (!result)
        return NULL;
    const char *commit = script_fact(result, "commit");
    return repo_is_object_id(commit) ? g_strdup(commit) : or_null(fail(error, ERROR_FAILED, "git named no commit"));
}

void checkout_free(Checkout *checkout)
{
    if (!checkout)
        return;
    g_clear_pointer(&checkout->grant, grant_free);
    g_free(checkout->directory);
    g_free(checkout->default_branch);
    g_free(checkout->branch);
    g_free(checkout->base);
    json_decref(checkout->env);
    json_decref(checkout->setup);
    g_free(checkout);
}
