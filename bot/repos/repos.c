#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/worker.h"
#include "bot/config/connections.h"
#include "bot/repos/push_record.h"
#include "bot/repos/recipes/declared.h"
#include "bot/repos/refresh.h"
#include "bot/repos/saved_work.h"
#include "bot/repos/screenshots/deleting.h"
#include "bot/repos/state.h"
#include "bot/repos/transfers.h"
#include "workspace/protocol/layout.h"

static json_t *serve(void *repos, const WorkspaceRef *workspace, RpcRequest *request, GError **error)
{
    return repos_serve(repos, workspace, request, error);
}

static bool has_unpushed_work(void *repos, const WorkspaceRef *workspace)
{
    return saved_disk_is_dirty(repos, workspace);
}

static void before_sleep(void *repos, const WorkspaceRef *workspace, Wait wait)
{
    transfers_end_all(repos, workspace);
    saved_look_at_disk(repos, workspace, wait);
}

static bool save_work(void *repos, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    return saved_take(repos, workspace, wait, error);
}

static bool has_saved_work(void *repos, const WorkspaceRef *workspace)
{
    return saved_exists(repos, workspace);
}

static bool recover_work(void *repos, const WorkspaceRef *workspace, const char *host, bool *found, Wait wait,
                         GError **error)
{
    return saved_recover(repos, workspace, host, found, wait, error);
}

WorkspaceHooks repos_workspace_hooks(Repos *repos)
{
    return (WorkspaceHooks){repos, serve, has_unpushed_work, before_sleep, save_work, has_saved_work, recover_work};
}

static bool make_folders(const Repos *repos, GError **error)
{
    if (g_mkdir_with_parents(repos->saved_folder, 0700) < 0)
        return fail_errno(error, errno, "making %s", repos->saved_folder);
    return worker_make_folder(repos->mirrors_folder, error) &&
           file_remove_tree(AT_FDCWD, repos->quarantine_folder, error) &&
           worker_make_folder(repos->quarantine_folder, error);
}

Repos *repos_open(const char *state_dir, Store *store, Config *config, Connections *connections,
                  Conversations *conversations, Workspaces *workspaces, GError **error)
{
    Repos *repos = g_new(Repos, 1);
    *repos = (Repos){store,         config,     connections,
                     conversations, workspaces, .service_folder = g_build_filename(state_dir, STATE_SERVICE, NULL)};
    repos->mirrors_folder = g_build_filename(state_dir, STATE_MIRRORS, NULL);
    repos->quarantine_folder = g_build_filename(state_dir, STATE_QUARANTINE, NULL);
    repos->saved_folder = g_build_filename(state_dir, STATE_SERVICE, "saved", NULL);
    repos->requests = rates_new();
    repos->refusals = rates_new();
    pthread_mutex_init(&repos->lock, NULL);
    repos->locks = keyed_lock_new();
    repos->settling = push_new_settling_queue(repos);
    repos->deleting = deleting_new_queue(repos);
    repos->mirrors = refresh_new_mirrors();
    repos->dev_servers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    if (make_folders(repos, error))
        return repos;
    repos_close(repos);
    return NULL;
}

void repos_guard_pushes(Repos *repos, PushGuard guard, void *data)
{
    repos->push_guard = guard;
    repos->push_guard_data = data;
}

void repos_watch_setups(Repos *repos, SetupWatcher watcher, void *data)
{
    repos->setup_watcher = watcher;
    repos->setup_watcher_data = data;
}

void repos_close(Repos *repos)
{
    work_queue_free(repos->settling);
    work_queue_free(repos->deleting);
    g_hash_table_unref(repos->dev_servers);
    g_queue_clear_full(&repos->transfers, (GDestroyNotify)transfer_unref);
    g_clear_pointer(&repos->forge, forge_unref);
    rates_free(repos->requests);
    rates_free(repos->refusals);
    keyed_lock_free(repos->locks);
    g_hash_table_unref(repos->mirrors);
    declared_forget_all(repos);

    pthread_mutex_destroy(&repos->lock);
    g_free(repos->service_folder);
    g_free(repos->mirrors_folder);
    g_free(repos->quarantine_folder);
    g_free(repos->saved_folder);
    g_free(repos);
}

Forge *repos_connect_forge(Repos *repos, GError **error)
{
    Connections *connections = repos->connections;
    g_autoptr(Secret) kind = connection_get(connections, "THIMBLE_FORGE");
    g_autoptr(Secret) url = connection_get(connections, "THIMBLE_FORGE_URL");
    g_autoptr(Secret) api_url = connection_get(connections, "THIMBLE_FORGE_API_URL");
    g_autoptr(Secret) token = connection_get(connections, "THIMBLE_FORGE_TOKEN");
    g_autoptr(Secret) app_id = connection_get(connections, "THIMBLE_GITHUB_APP_ID");
    g_autoptr(Secret) app_key = connection_get(connections, "THIMBLE_GITHUB_KEY");
    ForgeConfig config = {
        .kind = kind, .url = url, .api_url = api_url, .token = token, .app_id = app_id, .app_key = app_key};
    return forge_new(&config, error);
}

static Forge *cached_forge(Repos *repos, unsigned version)
{
    HOLD(&repos->lock);
    return repos->forge && repos->forge_version == version ? forge_ref(repos->forge) : NULL;
}

Forge *repos_forge(Repos *repos, GError **error)
{
    unsigned version = connections_version(repos->connections);
    Forge *forge = cached_forge(repos, version);
    if (forge || !(forge = repos_connect_forge(repos, error)))
        return forge;
    HOLD(&repos->lock);
    g_clear_pointer(&repos->forge, forge_unref);
    repos->forge = forge_ref(forge);
    repos->forge_version = version;
    repos->identity_failed_ms = 0;
    return forge;
}
