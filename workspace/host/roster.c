#include "workspace/host/roster.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"

#define CHECK_EVERY_S 0.1
#define CHECK_DISKS_EVERY_S 0.25

struct Roster {
    Cancel *closing;
    Task *watcher, *disk_watcher;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    GHashTable *awake;   /* name -> Instance */
    GHashTable *claimed; /* names */
};

struct RosterClaim {
    Roster *roster;
    char *name;
};

static void unref_instance(void *instance)
{
    instance_unref(instance);
}

Instance *roster_find(Roster *roster, const char *name)
{
    HOLD(&roster->lock);
    Instance *instance = g_hash_table_lookup(roster->awake, name);
    return instance ? instance_ref(instance) : NULL;
}

RosterClaim *roster_claim(Roster *roster, const char *name, Wait wait, GError **error)
{
    HOLD(&roster->lock);
    while (g_hash_table_contains(roster->claimed, name))
        if (!wait_condition(&roster->changed, &roster->lock, wait, error))
            return NULL;
    RosterClaim *claim = g_new(RosterClaim, 1);
    *claim = (RosterClaim){roster, g_strdup(name)};
    g_hash_table_add(roster->claimed, claim->name);
    return claim;
}

void roster_release(RosterClaim *claim)
{
    HOLD(&claim->roster->lock);
    g_hash_table_remove(claim->roster->claimed, claim->name);
    pthread_cond_broadcast(&claim->roster->changed);
    g_free(claim->name);
    g_free(claim);
}

void roster_add(RosterClaim *claim, Instance *instance)
{
    HOLD(&claim->roster->lock);
    g_hash_table_insert(claim->roster->awake, g_strdup(claim->name), instance_ref(instance));
    pthread_cond_broadcast(&claim->roster->changed);
}

void roster_stop(RosterClaim *claim)
{
    g_autoptr(Instance) instance = roster_find(claim->roster, claim->name);
    if (!instance)
        return;
    instance_stop(instance);
    HOLD(&claim->roster->lock);
    g_hash_table_remove(claim->roster->awake, claim->name);
}

static GPtrArray *list_awake(Roster *roster)
{
    GPtrArray *instances = g_ptr_array_new_with_free_func(unref_instance);
    HOLD(&roster->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, roster->awake);
    for (void *instance; g_hash_table_iter_next(&iterator, NULL, &instance);)
        g_ptr_array_add(instances, instance_ref(instance));
    return instances;
}

json_t *roster_names(Roster *roster)
{
    g_autoptr(GPtrArray) instances = list_awake(roster);
    json_t *names = json_array();
    for (unsigned i = 0; i < instances->len; i++)
        json_array_append_new(names, json_string(instance_name(instances->pdata[i])));
    return names;
}

/* Pauses, and for as long as nothing is awake, so that an idle host uses no processor time. False once closing. */
static bool await_round(Roster *roster, double pause_s)
{
    wait_sleep(pause_s, wait_forever(roster->closing), NULL);
    HOLD(&roster->lock);
    while (g_hash_table_size(roster->awake) == 0 && !cancel_is_triggered(roster->closing))
        pthread_cond_wait(&roster->changed, &roster->lock);
    return !cancel_is_triggered(roster->closing);
}

static void clear_dead(Roster *roster, const char *name)
{
    g_autoptr(RosterClaim) claim = roster_claim(roster, name, wait_seconds(0, NULL), NULL);
    g_autoptr(Instance) instance = claim ? roster_find(roster, name) : NULL;
    if (!instance || instance_is_alive(instance))
        return;
    log_warn("workspace %s ended unexpectedly", name);
    roster_stop(claim);
}

static void watch(void *data)
{
    Roster *roster = data;
    while (await_round(roster, CHECK_EVERY_S)) {
        g_autoptr(GPtrArray) instances = list_awake(roster);
        g_autoptr(Census) census = NULL;
        for (unsigned i = 0; i < instances->len; i++) {
            Instance *instance = instances->pdata[i];
            if (instance_is_alive(instance))
                guard_check(instance_guard(instance), &census);
            else
                clear_dead(roster, instance_name(instance));
        }
    }
}

static void watch_disks(void *data)
{
    Roster *roster = data;
    while (await_round(roster, CHECK_DISKS_EVERY_S)) {
        g_autoptr(GPtrArray) instances = list_awake(roster);
        for (unsigned i = 0; i < instances->len && !cancel_is_triggered(roster->closing); i++)
            guard_check_disk(instance_guard(instances->pdata[i]));
    }
}

Roster *roster_new(GError **error)
{
    Roster *roster = g_new0(Roster, 1);
    roster->closing = cancel_new();
    pthread_mutex_init(&roster->lock, NULL);
    pthread_cond_init(&roster->changed, NULL);
    roster->awake = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, unref_instance);
    roster->claimed = g_hash_table_new(g_str_hash, g_str_equal);
    if ((roster->watcher = task_start(watch, roster, error)) &&
        (roster->disk_watcher = task_start(watch_disks, roster, error)))
        return roster;
    roster_free(roster);
    return NULL;
}

void roster_free(Roster *roster)
{
    if (!roster)
        return;
    cancel_trigger(roster->closing, NULL);
    pthread_mutex_lock(&roster->lock);
    pthread_cond_broadcast(&roster->changed);
    pthread_mutex_unlock(&roster->lock);
    task_join(roster->watcher);
    g_autoptr(GPtrArray) instances = list_awake(roster);
    for (unsigned i = 0; i < instances->len; i++)
        instance_stop(instances->pdata[i]);
    task_join(roster->disk_watcher);

    g_hash_table_unref(roster->awake);
    g_hash_table_unref(roster->claimed);
    pthread_mutex_destroy(&roster->lock);
    pthread_cond_destroy(&roster->changed);
    cancel_unref(roster->closing);
    g_free(roster);
}
