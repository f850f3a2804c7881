/* How every workspace tool gets into its repository. The disk, not the store, says what is there. Once a checkout
 * exists, entering it asks neither the forge nor the remote. */
#include <string.h>

#include "base/task.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/folder_guidance.h"
#include "bot/repos/gitconfig.h"
#include "bot/repos/guidance.h"
#include "bot/repos/memory.h"
#include "bot/repos/recipes/declared.h"
#include "bot/repos/recipes/toolchains.h"
#include "bot/repos/rulesets.h"
#include "bot/repos/saved_work.h"
#include "bot/repos/script.h"
#include "bot/repos/signing.h"
#include "bot/repos/strangers.h"
#include "bot/store/saved_work.h"
#include "bot/store/thread_reads.h"
#include "bot/workspaces/guest.h"

#define GITCONFIG HOME_STATE "/gitconfig"

enum { MAX_GITCONFIG = 4 << 20, MAX_FETCH_AGE_US = 30 * G_USEC_PER_SEC, MOVE_ON_WAIT_S = 5 };

typedef struct {
    Repos *repos;
    Context *context;
    const char *repo;   /* optional */
    bool opening;       /* by open_repo, which shows the guidance itself */
    const char *ref;    /* optional */
    const char *branch; /* optional */
    bool in_place;      /* as in Opening */
    json_t *overrides;  /* optional: in the place of the grant's */
    bool awaits_later;  /* as in RecipeDue */
    bool only_reads;    /* the caller runs none of the repository's code */

    Grant *grant;     /* NULL if there is no repository */
    CheckoutRow *row; /* NULL until the first fetch for this workspace */
    Source *source;   /* NULL until it is needed */
    bool is_settled;  /* it only reads, from a checkout that is awake and ready */
    bool created;     /* the checkout is new */
    bool is_set_up;   /* and came from a base whose set-up holds */
    GError *cannot_push;
    Rulesets *rulesets; /* being read, while a thread first opens the repository */
} CheckoutRequest;

static void request_clear(CheckoutRequest *request)
{
    rulesets_free(request->rulesets);
    grant_free(request->grant);
    row_free(request->row);
    source_free(request->source);
    g_clear_error(&request->cannot_push);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CheckoutRequest, request_clear)

static bool open_source(CheckoutRequest *request, Wait wait, GError **error)
{
    if (!request->source)
        request->source =
            source_open(request->repos, context_grantee(request->context), request->grant->name, false, wait, error);
    return request->source != NULL;
}

/* A grant with a URL or an id names its remote, which may have changed. Under that of a whole owner only the forge
 * could tell, so the row is believed. */
static bool find_named(CheckoutRequest *request, const char *name, GError **error)
{
    Repos *repos = request->repos;
    const Context *context = request->context;
    if (!(request->grant = source_find_grant(repos, context_grantee(context), name, false, error)) ||
        !strangers_withhold(repos, context->workspace, request->grant, error) ||
        !checkout_row_find(repos->store, context->workspace->id, request->grant->name, &request->row, error))
        return false;
    return (request->row && !request->grant->url && !request->grant->forge_id) ||
           open_source(request, context->wait, error);
}

static bool choose(CheckoutRequest *request, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *name = checkout_choose_repo(request->repos, request->context, request->repo, &cause);
    if (name)
        return find_named(request, name, error);
    return (!request->opening && error_is(cause, ERROR_REPO_NOT_CHOSEN)) || fail_take(error, &cause);
}

static bool names_fetched_commit(const CheckoutRequest *request)
{
    WorkspaceOwner owner = request->context->workspace->owner;
    return owner == OWNER_RECEIPT || owner == OWNER_COMPARISON;
}

/* A thread's first checkout must have what was pushed before it asked, so any fetch since then will do. */
static double tolerable_age_s(const CheckoutRequest *request)
{
    if (names_fetched_commit(request))
        return (double)MAX_FETCH_AGE_US / G_USEC_PER_SEC;
    /* In microseconds, since an early start's fetch may begin in the same millisecond as its turn. */
    int64_t waited_us = MAX(g_get_real_time() - request->context->began_ms * 1000, 0);
    if (request->context->workspace->owner != OWNER_BASE)
        waited_us = MIN(waited_us, MAX_FETCH_AGE_US);
    return !request->row && !request->ref ? (double)waited_us / G_USEC_PER_SEC : 0;
}

static void begin_rulesets(CheckoutRequest *request)
{
    if (!request->row && !request->rulesets)
        request->rulesets = rulesets_begin_for(request->context, request->source, request->ref);
}

static bool has_fetched(const CheckoutRequest *request)
{
    return request->source && request->source->refs;
}

/* Fetches once, and makes sure that there is a row. */
static bool refresh(CheckoutRequest *request, Wait wait, GError **error)
{
    if (has_fetched(request))
        return true;
    context_progress(request->context, PROGRESS_FETCHING, request->grant->name);
    bool is_known = names_fetched_commit(request);
    if (!open_source(request, wait, error))
        return false;
    begin_rulesets(request);
    if (!(is_known ? source_refresh_again : source_refresh)(request->source, tolerable_age_s(request), wait, error))
        return false;
    /* Before a repository's very first fetch, its default branch was not known. */
    begin_rulesets(request);
    row_free(request->row);
    request->row = checkout_plan(request->context, request->source, request->ref, error);
    return request->row != NULL;
}

static bool create_if_missing(CheckoutRequest *request, GError **error)
{
    Context *context = request->context;
    bool exists = false;
    if (!checkout_exists(request->repos, context, request->row, &exists, error))
        return false;
    request->created = !exists;
    if (exists)
        return true;
    if (!refresh(request, context->wait, error))
        return false;
    context_progress(context, PROGRESS_CHECKING_OUT, request->grant->name);
    return checkout_create(context, request->source, &request->row, request->ref, &request->is_set_up, error);
}

/* A repository that cannot be checked out now keeps its saved work on the disk until it can. */
static bool restore_others(const CheckoutRequest *request, GError **error)
{
    Context *context = request->context;
    g_autoptr(GPtrArray) rows = checkout_rows(request->repos->store, context->workspace->id, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const CheckoutRow *row = rows->pdata[i];
        if (request->row && g_str_equal(row->repo, request->row->repo))
            continue;
        g_auto(CheckoutRequest) other = {.repos = request->repos, .context = context};
        g_autoptr(GError) cause = NULL;
        if (!find_named(&other, row->repo, &cause) || (other.row && !create_if_missing(&other, &cause)))
            context_notice(context, "%s was not checked out again: %s", row->repo, cause->message);
    }
    return rows && wait_check(context->wait, error);
}

static char *read_gitconfig(Repos *repos, const Context *context, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content =
        guest_read_file(repos->workspaces, context->workspace, GITCONFIG, MAX_GITCONFIG, context->wait, &cause);
    if (content)
        return text_from_bytes(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    return error_is(cause, ERROR_NOT_FOUND) ? g_strdup("") : or_null(fail_take(error, &cause));
}

static bool update_gitconfig(Repos *repos, const Context *context, const char *present, GError **error)
{
    g_autofree char *signing = NULL;
    g_autofree char *wanted = gitconfig_text(repos, context, present, &signing, error);
    if (!wanted || g_str_equal(present, wanted))
        return wanted != NULL;
    g_autoptr(GBytes) included = signing ? g_bytes_new(signing, strlen(signing)) : NULL;
    if (included &&
        !guest_write_file(repos->workspaces, context->workspace, GITCONFIG_SIGNING, included, context->wait, error))
        return false;
    g_autoptr(GBytes) content = g_bytes_new(wanted, strlen(wanted));
    if (*present)
        return guest_write_file(repos->workspaces, context->workspace, GITCONFIG, content, context->wait, error);
    /* The first time, git must also be told to read it. */
    g_autoptr(ScriptResult) result =
        script_run(repos, context->workspace, &(Script){"configure.sh", .input = wanted}, context->wait, error);
    return result != NULL;
}

/* The configuration is written after saved work is unpacked, so a disk that has it has the work too. */
static bool prepare_disk(const CheckoutRequest *request, bool *unpacked, GError **error)
{
    Repos *repos = request->repos;
    Context *context = request->context;
    g_autofree char *present = read_gitconfig(repos, context, error);
    if (!present || !saved_mark_dirty(repos, context->workspace, error))
        return false;
    bool is_new_disk = !gitconfig_is_for(present, context->workspace);
    if (((is_new_disk || has_fetched(request)) && !gitconfig_learn_identity(repos, context->wait, error)) ||
        (is_new_disk && !saved_unpack(repos, context, unpacked, error)))
        return false;
    if (!update_gitconfig(repos, context, present, error))
        return fail_prefix(error, "configuring git");
    /* Another machine may be lost before the work is saved again. */
    if (*unpacked && !workspace_is_remote(repos->workspaces, context->workspace))
        saved_discard(repos, context->workspace);
    return true;
}

static WorkspaceSeed seed_of(const CheckoutRequest *request)
{
    if (!request->grant)
        return (WorkspaceSeed){0};
    /* A base holds what the admin's own set-up made. */
    return (WorkspaceSeed){request->source ? request->source->mirror : request->row->mirror,
                           request->overrides ? NULL : request->grant->name};
}

static bool mirror_exists(const CheckoutRequest *request)
{
    g_autofree char *folder = g_strdup_printf("%s/%s.git", request->repos->mirrors_folder, seed_of(request).mirror);
    return g_file_test(folder, G_FILE_TEST_IS_DIR);
}

typedef struct {
    const CheckoutRequest *request;
    char *mirror; /* a copy, since a fetch may find the repository elsewhere */
} EarlyWake;

static void wake_early(void *data)
{
    const EarlyWake *early = data;
    const CheckoutRequest *request = early->request;
    workspace_wake_early(request->repos->workspaces, request->context->workspace,
                         (WorkspaceSeed){early->mirror, request->grant->name}, request->context->wait);
}

/* Neither needs the other, once the mirror exists. */
static bool refresh_while_waking(CheckoutRequest *request, GError **error)
{
    const Context *context = request->context;
    if (!open_source(request, context->wait, error))
        return false;
    bool may_overlap =
        source_was_fetched(request->source) && context->workspace->owner == OWNER_THREAD && mirror_exists(request);
    g_autofree char *mirror = g_strdup(request->source->mirror);
    EarlyWake early = {request, mirror};
    Task *waking = may_overlap ? task_start(wake_early, &early, NULL) : NULL;
    bool refreshed = refresh(request, context->wait, error);
    task_join(waking);
    if (waking && !(refreshed && g_str_equal(mirror, request->source->mirror)))
        workspace_undo_early(request->repos->workspaces, context->workspace);
    return refreshed;
}

static bool must_fetch_first(const CheckoutRequest *request)
{
    return request->grant && (!request->row || !request->row->recipe_commit || request->ref || request->branch ||
                              !g_str_equal(request->row->mirror, seed_of(request).mirror) || !mirror_exists(request));
}

static bool wake(CheckoutRequest *request, GError **error)
{
    Context *context = request->context;
    WorkspaceWake how = WORKSPACE_WAS_AWAKE;
    if ((must_fetch_first(request) && !refresh_while_waking(request, error)) ||
        !workspace_wake(request->repos->workspaces, context, seed_of(request), &how, error))
        return false;
    if (how != WORKSPACE_WAS_AWAKE) {
        if (!checkouts_mark_asleep(request->repos->store, context->workspace->id, error))
            return false;
        if (request->row && request->row->state == CHECKOUT_READY)
            request->row->state = CHECKOUT_ASLEEP;
    }
    request->is_settled =
        request->only_reads && !has_fetched(request) && request->row && request->row->state == CHECKOUT_READY;
    bool unpacked = false;
    return request->is_settled ||
           (prepare_disk(request, &unpacked, error) && (!unpacked || restore_others(request, error)));
}

/* Leaving the branch of an ended pull request takes a fetch. While that fails, only a push is refused. */
static bool move_on_if_ended(CheckoutRequest *request, GError **error)
{
    Context *context = request->context;
    g_autoptr(EndedPull) ended = NULL;
    if (!checkout_ended_pull(request->repos->store, request->row, &ended, error))
        return false;
    if (!ended)
        return true;
    g_autoptr(GError) cause = NULL;
    if (refresh(request, request->opening ? context->wait : wait_within(context->wait, MOVE_ON_WAIT_S), &cause))
        return checkout_move_on(context, request->source, &request->row, ended, error);
    if (request->opening || !request->row || !wait_check(context->wait, NULL))
        return fail_take(error, &cause);
    fail(&request->cannot_push, error_code(cause),
         "the pull request of `%s` was %s, and no new branch could be started: %s" NEXT_STEP
         "Open the repository again once its remote answers.",
         request->row->branch, ended->state, cause->message);
    context_notice(context, "Nothing can be pushed for now: %s", request->cannot_push->message);
    return true;
}

static void show_guidance(const CheckoutRequest *request, GString *out)
{
    guidance_show_checkout(request->repos, request->context, request->row, out);
    folder_guidance_list(request->source, request->row->base, request->context->wait, out);
}

/* A ruleset can switch signing on, after git has been configured for this call. */
static bool follow_rulesets(const CheckoutRequest *request, GError **error)
{
    Repos *repos = request->repos;
    g_autofree char *before = NULL, *after = NULL;
    if (!signing_committer(repos, &before, error) ||
        !rulesets_tell(request->rulesets, request->context, request->row->branch, error) ||
        !signing_committer(repos, &after, error))
        return false;
    if (g_strcmp0(before, after) == 0)
        return true;
    g_autofree char *present = read_gitconfig(repos, request->context, error);
    return present && update_gitconfig(repos, request->context, present, error);
}

/* A copy of a base holds what its set-up fetched, as a fresh set-up would. A stranger's code gets neither. */
static bool note_reads(const CheckoutRequest *request, const Thread *thread, GError **error)
{
    Store *store = request->repos->store;
    bool is_strangers = false;
    if (!thread_read_add(store, thread->id, request->row->mirror, request->row->repo, error) ||
        (request->created && !workspace_ref_has_strangers_code(store, thread->workspace.id, &is_strangers, error)))
        return false;
    if (!request->created || is_strangers)
        return true;
    g_autoptr(GPtrArray) reads = base_reads_list(store, thread->agent, request->row->repo, error);
    for (guint i = 0; reads && i < reads->len; i++) {
        const ThreadRead *read = reads->pdata[i];
        if (scope_covers(thread->scope, read->repo) &&
            !thread_read_add(store, thread->id, read->mirror, read->repo, error))
            return false;
    }
    return reads != NULL;
}

static bool update_checkout(CheckoutRequest *request, GError **error)
{
    Context *context = request->context;
    if ((!request->is_settled && !create_if_missing(request, error)) ||
        (context->thread && !note_reads(request, context->thread, error)))
        return false;
    g_autofree char *branch = g_strdup(request->row->branch);
    if (!move_on_if_ended(request, error) ||
        (!request->created && request->ref && !request->branch &&
         !checkout_switch(context, request->source, &request->row, request->ref, error)))
        return false;
    request->is_set_up &= g_str_equal(branch, request->row->branch);
    /* A checkout that is new only takes the name, so a base's set-up still holds. */
    if (request->branch && !checkout_use_branch(context, request->source, &request->row,
                                                (Opening){request->ref, request->branch, request->in_place}, error))
        return false;
    if (request->rulesets && !follow_rulesets(request, error))
        return false;
    if (request->created && !request->opening && !context->direct && context->notices)
        show_guidance(request, context->notices);
    if (request->created && !request->opening && context->notices)
        memory_tell(request->source, context, context->notices);
    return !request->opening ||
           checkout_make_current(request->repos->store, context->workspace->id, request->row->repo, error);
}

static bool hand_over_offers(const CheckoutRequest *request, GError **error)
{
    g_autoptr(GPtrArray) offers = offers_list(request->repos->store, request->context->workspace->id, error);
    if (!offers || offers->len == 0)
        return offers != NULL;
    /* They may come from a disk that had the variables. */
    bool withholds = false;
    return workspace_ref_has_strangers_code(request->repos->store, request->context->workspace->id, &withholds,
                                            error) &&
           (withholds ||
            (restore_others(request, error) && saved_hand_over(request->repos, request->context, offers, error)));
}

static void announce_setup(const CheckoutRequest *request, const char *repo)
{
    Repos *repos = request->repos;
    if (request->created && request->context->workspace->owner == OWNER_THREAD && repos->setup_watcher)
        repos->setup_watcher(repos->setup_watcher_data, request->context->agent, repo);
}

/* From the mirror, which nothing in the workspace can change. */
static Recipe *read_declared(const CheckoutRequest *request, Grant *grant, GError **error)
{
    const CheckoutRow *row = request->row;
    g_autofree char *folder = g_strdup_printf("%s/%s.git", request->repos->mirrors_folder, row->mirror);
    const Source mirror = {.repos = request->repos, .grant = grant, .mirror = row->mirror, .folder = folder};
    return declared_recipe(&mirror, text_is_empty(row->recipe_commit) ? NULL : row->recipe_commit,
                           request->context->wait, error);
}

static Checkout *run_recipe(CheckoutRequest *request, GError **error)
{
    const CheckoutRow *row = request->row;
    g_autoptr(Checkout) checkout = g_new(Checkout, 1);
    *checkout = (Checkout){.grant = g_steal_pointer(&request->grant),
                           .directory = checkout_directory(row),
                           .default_branch = g_strdup(row->default_branch),
                           .branch = g_strdup(row->branch),
                           .base = g_strdup(row->base),
                           .is_fresh_spare = request->is_set_up && !request->ref,
                           .cannot_push = g_steal_pointer(&request->cannot_push)};
    if (request->overrides) {
        json_decref(checkout->grant->recipe);
        checkout->grant->recipe = json_incref(request->overrides);
    }
    if (request->is_settled && row->state == CHECKOUT_READY) {
        checkout->env = recipe_variables(checkout->grant);
        return g_steal_pointer(&checkout);
    }
    /* What `start` leaves on a disk, such as a server's lock file, must not be copied to every thread. A
     * comparison puts its data in place first. */
    WorkspaceOwner owner = request->context->workspace->owner;
    bool holds_start = owner == OWNER_BASE || (owner == OWNER_COMPARISON && row->state == CHECKOUT_NEW);
    RecipeDue due = {.advice = row->state == CHECKOUT_NEW,
                     .setup = row->state == CHECKOUT_NEW && !request->is_set_up,
                     .start = row->state != CHECKOUT_READY && !holds_start,
                     .awaits_later = request->awaits_later};
    if (due.setup)
        announce_setup(request, checkout->grant->name);
    if (!(checkout->declared = read_declared(request, checkout->grant, error)) ||
        !recipe_prepare(request->repos, request->context, checkout, due, error))
        return NULL;
    /* If the caller is stopped before it awaits the databases, the next one must finish their start. */
    CheckoutState state = checkout->services_are_starting ? CHECKOUT_ASLEEP : CHECKOUT_READY;
    if (row->state != state && !checkout_set_state(request->repos->store, row->workspace, row->repo, state, error))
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

static Checkout *enter(CheckoutRequest *request, GError **error)
{
    if (!choose(request, error) || !wake(request, error) || (request->grant && !update_checkout(request, error)) ||
        !hand_over_offers(request, error))
        return NULL;
    Checkout *checkout = request->grant ? run_recipe(request, error) : without_repository();
    /* Waking, checking out and setting up have each shown their own step. */
    if (checkout)
        context_progress(request->context, request->context->step, request->context->subject);
    return checkout;
}

Checkout *checkout_enter(Repos *repos, Context *context, const char *repo, GError **error)
{
    g_auto(CheckoutRequest) request = {.repos = repos, .context = context, .repo = repo};
    return enter(&request, error);
}

Checkout *checkout_enter_to_read(Repos *repos, Context *context, const char *repo, GError **error)
{
    g_auto(CheckoutRequest) request = {.repos = repos, .context = context, .repo = repo, .only_reads = true};
    return enter(&request, error);
}

bool checkout_is_on_disk(Repos *repos, const Context *context, const Checkout *checkout)
{
    g_autofree char *folder = g_path_get_basename(checkout->directory);
    bool exists = false;
    return !checkout->grant || !checkout_exists(repos, context, &(CheckoutRow){.folder = folder}, &exists, NULL) ||
           exists;
}

Checkout *checkout_enter_to_check(Repos *repos, Context *context, const char *repo, GError **error)
{
    g_auto(CheckoutRequest) request = {.repos = repos, .context = context, .repo = repo, .awaits_later = true};
    return enter(&request, error);
}

Checkout *checkout_try(Repos *repos, Context *context, const char *repo, json_t *overrides, GError **error)
{
    g_auto(CheckoutRequest) request = {.repos = repos, .context = context, .repo = repo, .overrides = overrides};
    return enter(&request, error);
}

Checkout *checkout_open(Repos *repos, Context *context, const char *repo, Opening opening, GString *out, GError **error)
{
    g_auto(CheckoutRequest) request = {.repos = repos,
                                       .context = context,
                                       .repo = repo,
                                       .opening = true,
                                       .ref = opening.ref,
                                       .branch = opening.branch,
                                       .in_place = opening.in_place};
    g_autoptr(Checkout) checkout = enter(&request, error);
    if (!checkout)
        return NULL;
    g_assert(checkout->grant);
    g_string_append_printf(out, "%s is open at `%s`. This thread's branch is `%s`, from `%s`.%s\n",
                           checkout->grant->name, checkout->directory, checkout->branch, checkout->base,
                           checkout->grant->write ? "" : " The grant is read-only, so nothing can be pushed.");
    /* Under the grant of a whole owner, a checkout that is there was entered without its source. */
    if (!request.source)
        request.source =
            source_open(repos, context_grantee(context), checkout->grant->name, false, context->wait, NULL);
    bool is_same = request.source && source_is_mirror(request.source, request.row->mirror);
    if (!context->direct && is_same)
        show_guidance(&request, out);
    if (is_same)
        memory_tell(request.source, context, out);
    return g_steal_pointer(&checkout);
}

void checkout_anticipate(Repos *repos, Context *context, bool may_create)
{
    g_auto(CheckoutRequest) request = {.repos = repos, .context = context};
    if (!choose(&request, NULL) || !request.grant || !mirror_exists(&request))
        return;
    if (!may_create) {
        workspace_wake_early(repos->workspaces, context->workspace, (WorkspaceSeed){0}, context->wait);
        return;
    }
    if (!open_source(&request, context->wait, NULL) ||
        (!source_was_fetched(request.source) && !source_refresh(request.source, 0, context->wait, NULL)))
        return;
    g_autofree char *mirror = g_strdup(request.source->mirror);
    EarlyWake early = {&request, mirror};
    Task *waking = task_start(wake_early, &early, NULL);
    source_refresh(request.source, tolerable_age_s(&request), context->wait, NULL);
    task_join(waking);
}

char *checkout_unbind(Repos *repos, Context *context, const Checkout *checkout, GError **error)
{
    const char *args[] = {checkout->grant->name, checkout->default_branch, checkout->branch, NULL};
    Script script = {"unbind.sh", args, .directory = checkout->directory};
    g_autoptr(ScriptResult) result = script_run(repos, context->workspace, &script, context->wait, error);
    if (!result)
        return NULL;
    return repo_is_object_id(result->commit) ? g_steal_pointer(&result->commit)
                                             : or_null(fail(error, ERROR_FAILED, "git named no commit"));
}

void checkout_free(Checkout *checkout)
{
    if (!checkout)
        return;
    grant_free(checkout->grant);
    g_free(checkout->directory);
    g_free(checkout->default_branch);
    g_free(checkout->branch);
    g_free(checkout->base);
    json_decref(checkout->env);
    recipe_unref(checkout->declared);
    steps_free(checkout->steps);
    g_clear_error(&checkout->services_problem);
    g_clear_error(&checkout->lane_problem);
    toolchains_free(checkout->toolchains);
    g_free(checkout->setup.output);
    g_clear_pointer(&checkout->setup.parts, g_ptr_array_unref);
    json_decref(checkout->start_failures);
    g_clear_error(&checkout->cannot_push);
    g_free(checkout);
}
