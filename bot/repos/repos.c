#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/worker.h"
#include "bot/config/connections.h"
#include "bot/repos/saved.h"
#include "bot/repos/state.h"
#include "bot/repos/transfers.h"
#include "workspace/protocol/layout.h"

struct Turnstile {
    Repos *repos;
    char *name;
};

static void before_sleep(Bot *bot, const Thread *thread, Wait wait)
{
    transfers_end_all(bot, thread);
    saved_look_at_disk(bot, thread, wait);
}

const WorkspaceHooks repos_workspace_hooks = {
    .serve = repos_serve,
    .has_unpushed_work = saved_disk_is_dirty,
    .before_sleep = before_sleep,
    .save_work = saved_take,
    .has_saved_work = saved_exists,
    .recover_work = saved_recover,
};

static void free_json(void *value)
{
    json_decref(value);
}

bool repos_open(Bot *bot, GError **error)
{
    Repos *repos = bot->repos = g_new0(Repos, 1);
    repos->mirrors_folder = g_build_filename(bot->state_dir, STATE_MIRRORS, NULL);
    repos->quarantine_folder = g_build_filename(bot->state_dir, STATE_QUARANTINE, NULL);
    repos->saved_folder = g_build_filename(bot->state_dir, STATE_SERVICE, "saved", NULL);
    repos->requests = rates_new();
    repos->refusals = rates_new();
    pthread_mutex_init(&repos->lock, NULL);
    pthread_cond_init(&repos->released, NULL);
    repos->held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    repos->fetches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_json);
    if (g_mkdir_with_parents(repos->saved_folder, 0700) < 0)
        return fail_errno(error, errno, "making %s", repos->saved_folder);
    return worker_make_folder(repos->mirrors_folder, error) &&
           file_remove_tree(AT_FDCWD, repos->quarantine_folder, error) &&
           worker_make_folder(repos->quarantine_folder, error);
}

void repos_close(Bot *bot)
{
    Repos *repos = g_steal_pointer(&bot->repos);
    if (!repos)
        return;
    g_queue_clear_full(&repos->transfers, (GDestroyNotify)transfer_unref);
    g_clear_pointer(&repos->forge, forge_unref);
    rates_free(repos->requests);
    rates_free(repos->refusals);
    g_hash_table_unref(repos->held);
    g_hash_table_unref(repos->fetches);
    pthread_cond_destroy(&repos->released);
    pthread_mutex_destroy(&repos->lock);
    g_free(repos->mirrors_folder);
    g_free(repos->quarantine_folder);
    g_free(repos->saved_folder);
    g_free(repos);
}

Turnstile *turnstile_enter(Repos *repos, const char *name, Wait wait, GError **error)
{
    HOLD(&repos->lock);
    while (g_hash_table_contains(repos->held, name))
        if (!wait_condition(&repos->released, &repos->lock, wait, error))
            return NULL;
    Turnstile *turnstile = g_new(Turnstile, 1);
    *turnstile = (Turnstile){repos, g_strdup(name)};
    g_hash_table_add(repos->held, turnstile->name);
    return turnstile;
}

void turnstile_leave(Turnstile *turnstile)
{
    Repos *repos = turnstile->repos;
    HOLD(&repos->lock);
    g_hash_table_remove(repos->held, turnstile->name);
    pthread_cond_broadcast(&repos->released);
    g_free(turnstile);
}

static Forge *connect_forge(Connections *connections, GError **error)
{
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

Forge *repos_forge(Bot *bot, GError **error)
{
    Repos *repos = bot->repos;
    unsigned version = connections_version(bot->connections);
    Forge *forge = cached_forge(repos, version);
    if (forge || !(forge = connect_forge(bot->connections, error)))
        return forge;
    HOLD(&repos->lock);
    g_clear_pointer(&repos->forge, forge_unref);
    repos->forge = forge_ref(forge);
    repos->forge_version = version;
    repos->identity_failed_ms = 0;
    return forge;
}

json_t *repos_of_thread(Bot *bot, const Thread *thread, GError **error)
{
    json_t *rows = store_rows(bot->store, error,
                              "SELECT c.repo, c.branch, c.base, b.pushed, b.pull_url, "
                              "c.opened = (SELECT max(opened) FROM checkouts WHERE thread = ?1) AS current "
                              "FROM checkouts c LEFT JOIN branches b "
                              "ON b.mirror = c.mirror AND b.branch = c.branch AND b.thread = c.thread "
                              "WHERE c.thread = ?1 ORDER BY c.repo",
                              sql_int(thread->id));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "current", json_boolean(json_get_int(row, "current", 0)));
    }
    return rows;
}

json_t *rows_column(const json_t *rows, const char *column)
{
    json_t *values = rows ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append(values, json_object_get(json_array_get(rows, i), column));
    return values;
}
