#include "bot/repos/screenshots/before.h"

#include "base/fd.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/repos/recipes/services.h"
#include "bot/repos/recipes/setup.h"
#include "bot/repos/screenshots/data_copy.h"
#include "bot/repos/screenshots/deleting.h"
#include "bot/repos/screenshots/servers.h"
#include "bot/workspaces/guest_script.h"

enum { MAX_REASON = 300, MAX_SETUP_OUTPUT = 4000, SHORT_COMMIT = 7 };

extern const EmbeddedFile screenshot_scripts[];

/* A repository that the page needs. */
typedef struct {
    char *name, *directory, *commit;
    bool setup_fails;   /* in the thread's workspace too */
    Checkout *checkout; /* in the new workspace */
} BaseRepo;

struct Before {
    Repos *repos;
    Context *thread;
    GPtrArray *caveats;
    GPtrArray *servers;    /* the thread's */
    GPtrArray *base_repos; /* the page's own comes first */
    DataCopy data;
    char commit[SHORT_COMMIT + 1];
    WorkspaceRef *workspace;
    Context context;
};

static void base_repo_free(void *data)
{
    BaseRepo *repo = data;
    g_free(repo->name);
    g_free(repo->directory);
    g_free(repo->commit);
    checkout_free(repo->checkout);
    g_free(repo);
}

static char *find_base_commit(const Before *before, const char *directory, const char *branch, GError **error)
{
    Command command = {.script = "base_commit.sh", .args = (const char *[]){branch, NULL}, .directory = directory};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(before->repos->workspaces, before->thread->workspace, screenshot_scripts, &command, &result,
                          before->thread->wait, error))
        return NULL;
    if (repo_is_object_id(g_strchomp(result.output)))
        return g_steal_pointer(&result.output);
    g_autofree char *said = text_one_line(result.output, MAX_REASON);
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "the work has no commit in common with `%s`: %s" NEXT_STEP "Use screenshot.", branch, said));
}

static bool add_repo(Before *before, const char *name, const char *directory, const char *branch, GError **error)
{
    BaseRepo *repo = g_new(BaseRepo, 1);
    *repo =
        (BaseRepo){g_strdup(name), g_strdup(directory), .commit = find_base_commit(before, directory, branch, error)};
    g_ptr_array_add(before->base_repos, repo);
    g_auto(SetupRecord) record = {0};
    if (!repo->commit ||
        !setup_record_read(before->repos, before->thread, &(Checkout){.directory = repo->directory}, &record, error))
        return false;
    repo->setup_fails = record.failed;
    return true;
}

static bool runs_in(const GPtrArray *launches, const char *directory)
{
    size_t length = strlen(directory);
    for (guint i = 0; i < launches->len; i++) {
        const char *path = ((const Launch *)launches->pdata[i])->directory;
        if (strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]))
            return true;
    }
    return false;
}

static bool has_server_in(const Before *before, const char *directory)
{
    for (guint i = 0; i < before->servers->len; i++) {
        const Server *server = before->servers->pdata[i];
        if (runs_in(server->programs, directory) || runs_in(server->command, directory))
            return true;
    }
    return false;
}

/* A back end may live in another of the thread's repositories. */
static bool add_repos(Before *before, const Checkout *checkout, GError **error)
{
    g_autoptr(GPtrArray) rows = checkout_rows(before->repos->store, before->thread->workspace->id, error);
    if (!rows || !add_repo(before, checkout->grant->name, checkout->directory, checkout->base, error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const CheckoutRow *row = rows->pdata[i];
        g_autofree char *directory = checkout_directory(row);
        if (!g_str_equal(directory, checkout->directory) && has_server_in(before, directory) &&
            !add_repo(before, row->repo, directory, row->base, error))
            return false;
    }
    return true;
}

static void add_named_files(GPtrArray *files, const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *file = json_get_text(json_array_get(items, i), "file", NULL);
        if (file)
            g_ptr_array_add(files, (char *)file);
    }
}

/* Such as a mock back end that was written there. */
static void add_temporary_arguments(GPtrArray *arguments, const Server *server)
{
    for (guint i = 0; i < server->programs->len; i++)
        for (char **word = ((const Launch *)server->programs->pdata[i])->argv; *word; word++)
            if (g_str_has_prefix(*word, "/tmp/"))
                g_ptr_array_add(arguments, *word);
}

static bool take_data(Before *before, const char *directory, const json_t *request, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new(), files = g_ptr_array_new(), arguments = g_ptr_array_new();
    for (guint i = 0; i < before->base_repos->len; i++)
        g_ptr_array_add(folders, ((const BaseRepo *)before->base_repos->pdata[i])->directory);
    for (guint i = 0; i < before->servers->len; i++)
        add_temporary_arguments(arguments, before->servers->pdata[i]);
    add_named_files(files, json_object_get(request, "stubs"));
    add_named_files(files, json_object_get(request, "steps"));
    return data_take(before->repos, before->thread, &(DataSources){directory, folders, files, arguments}, &before->data,
                     before->caveats, error);
}

Before *before_plan(Repos *repos, Context *thread, const Checkout *checkout, const json_t *request, GPtrArray *caveats,
                    GError **error)
{
    g_autoptr(Before) before = g_new(Before, 1);
    *before = (Before){repos,
                       thread,
                       caveats,
                       servers_list(repos, thread, error),
                       g_ptr_array_new_with_free_func(base_repo_free),
                       .data = {.fd = -1}};
    if (!before->servers || !add_repos(before, checkout, error) ||
        !take_data(before, checkout->directory, request, error))
        return NULL;
    g_strlcpy(before->commit, ((const BaseRepo *)before->base_repos->pdata[0])->commit, sizeof before->commit);
    return g_steal_pointer(&before);
}

/* One that fails in the thread too may not matter to the page, as when a tool for tests cannot be downloaded. */
static bool check_setup(const Before *before, const BaseRepo *repo, GError **error)
{
    if (!repo->checkout->setup.failed)
        return true;
    g_autofree char *output = text_head_tail(repo->checkout->setup.output ?: "", MAX_SETUP_OUTPUT);
    g_autofree char *block = text_code_block(output);
    if (!repo->setup_fails)
        return fail(error, ERROR_FAILED,
                    "its set-up failed:\n%s" NEXT_STEP "Use screenshot, which shows the working tree alone.", block);
    context_notice(before->thread, "The base's set-up failed:\n%s", block);
    g_ptr_array_add(before->caveats, g_strdup_printf("Set-up of %s failed on both sides.", repo->name));
    return true;
}

static bool set_up(Before *before, BaseRepo *repo, GError **error)
{
    g_autoptr(GString) description = g_string_new(NULL);
    checkout_free(repo->checkout);
    repo->checkout =
        checkout_open(before->repos, &before->context, repo->name, (Opening){.ref = repo->commit}, description, error);
    return repo->checkout && check_setup(before, repo, error) &&
           services_stop(before->repos, &before->context, repo->checkout, repo->checkout->steps->declared, error);
}

/* A comparison's new checkout leaves out the start step. It runs now, on the copied data, as it does after a sleep. */
static bool start_on_data(Before *before, bool own_data, GError **error)
{
    if (!data_place(before->repos, &before->context, &before->data, !own_data, before->caveats, error) ||
        !checkouts_mark_asleep(before->repos->store, before->workspace->id, error))
        return false;
    for (guint i = 0; i < before->base_repos->len; i++) {
        BaseRepo *repo = before->base_repos->pdata[i];
        checkout_free(repo->checkout);
        if (!(repo->checkout = checkout_enter(before->repos, &before->context, repo->name, error)))
            return false;
        if (repo->checkout->services_problem)
            return fail_take(error, &repo->checkout->services_problem);
    }
    return true;
}

static void end_workspace(Before *before)
{
    if (!before->workspace)
        return;
    dev_server_forget(before->repos, &before->context);
    deleting_add(before->repos, before->workspace);
    g_clear_pointer(&before->workspace, g_free);
    before->context.workspace = NULL;
}

static bool make_workspace(Before *before, GError **error)
{
    end_workspace(before);
    before->workspace = workspace_ref_add(before->repos->store, OWNER_COMPARISON, before->thread->agent,
                                          before->thread->thread->id, error);
    if (!before->workspace)
        return false;
    before->context = context_for_workspace(before->workspace, before->thread->wait);
    context_progress(before->thread, "Setting up the base commit", before->commit);
    for (guint i = 0; i < before->base_repos->len; i++)
        if (!set_up(before, before->base_repos->pdata[i], error))
            return false;
    return true;
}

static const Checkout *main_checkout(const Before *before)
{
    return ((const BaseRepo *)before->base_repos->pdata[0])->checkout;
}

/* The checkout whose dev server it is, or NULL. */
static const Checkout *dev_checkout(const Before *before, const Server *server)
{
    for (guint i = 0; i < before->base_repos->len; i++) {
        const BaseRepo *repo = before->base_repos->pdata[i];
        if (dev_server_has_title(server->title, repo->directory))
            return repo->checkout;
    }
    return NULL;
}

static int first_port(const Server *server)
{
    return g_array_index(server->ports, int, 0);
}

/* The services and the start step bring some up. */
static bool is_up(const Before *before, const Server *server)
{
    g_autoptr(GPtrArray) running = servers_list(before->repos, &before->context, NULL);
    for (guint i = 0; running && i < running->len; i++)
        if (ports_find(((const Server *)running->pdata[i])->ports, first_port(server)) >= 0)
            return true;
    return false;
}

static bool is_servers_fault(const Before *before, const GError *cause)
{
    return !error_is(cause, ERROR_WORKSPACE_LOST) && wait_check(before->context.wait, NULL);
}

/* The job's whole script comes second, since it may also make the very change that is being compared. */
static GArray *start_by_hand(Before *before, const Server *server, GError **error)
{
    const Checkout *checkout = main_checkout(before);
    g_autoptr(GError) cause = NULL;
    GArray *ports = server->programs->len > 0
                        ? servers_launch(before->repos, &before->context, checkout, server->programs, server, &cause)
                        : NULL;
    if (ports || (cause && !is_servers_fault(before, cause)))
        return ports ?: or_null(fail_take(error, &cause));
    /* It may have lost its port to the start step's, which the thread had replaced with this one. */
    if (is_up(before, server))
        return g_array_ref(server->ports);
    ports = servers_launch(before->repos, &before->context, checkout, server->command, server, error);
    if (ports)
        g_ptr_array_add(before->caveats,
                        g_strdup_printf("Both sides ran the whole command that started the server on port %d.",
                                        first_port(server)));
    return ports;
}

static bool start_server(Before *before, const Server *server, int page_port, Serving *serving, GError **error)
{
    const Checkout *dev = dev_checkout(before, server);
    int place = ports_find(server->ports, page_port);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) ports = dev ? servers_launch_dev(before->repos, &before->context, dev, server, &cause)
                                  : start_by_hand(before, server, &cause);
    if (!ports) {
        fail_prefix(&cause, "its server for port %d", first_port(server));
        if (place >= 0 || !is_servers_fault(before, cause))
            return fail_take(error, &cause);
        /* The change may have added it. */
        context_notice(before->thread, "On the base commit, %s", cause->message);
        g_ptr_array_add(before->caveats,
                        g_strdup_printf("The left side has no server on port %d.", first_port(server)));
        serving->lacks_server = true;
        return true;
    }
    serving->has_hand_made |= !dev;
    serving->by_hand |= !dev && place >= 0;
    if (place >= 0 && ports_find(ports, page_port) < 0)
        serving->port = g_array_index(ports, int, MIN((guint)place, ports->len - 1));
    return true;
}

bool before_serve(Before *before, int port, bool own_data, Serving *serving, GPtrArray *caveats, GError **error)
{
    *serving = (Serving){.port = port};
    before->caveats = caveats;
    if (!make_workspace(before, error))
        return false;
    serving->on_copy = !own_data && before->data.has_data;
    if (!start_on_data(before, own_data, error))
        return false;
    context_progress(before->thread, "Starting the base commit's servers", before->commit);
    for (guint i = 0; i < before->servers->len; i++) {
        const Server *server = before->servers->pdata[i];
        if (!servers_await_same(before->repos, &before->context, main_checkout(before), server, error) ||
            (!is_up(before, server) && !start_server(before, server, port, serving, error)))
            return false;
    }
    context_progress(before->thread, before->thread->step, before->thread->subject);
    return data_restore(before->repos, &before->context, before->caveats, error);
}

const char *before_commit(const Before *before)
{
    return before->commit;
}

Context *before_context(Before *before)
{
    return &before->context;
}

char *before_output(const Before *before)
{
    return servers_output(before->repos, &before->context, main_checkout(before));
}

void before_free(Before *before)
{
    if (!before)
        return;
    end_workspace(before);
    g_clear_pointer(&before->servers, g_ptr_array_unref);
    g_ptr_array_unref(before->base_repos);
    fd_close(&before->data.fd);
    g_free(before);
}
