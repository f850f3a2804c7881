#include "workspace/host/instance_table.h"

#include <string.h>

#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"
#include "workspace/host/free_space.h"

#define CHECK_EVERY_S 0.1
#define CHECK_DISKS_EVERY_S 0.25

/* Returns the seconds until it is due again. */
typedef double (*Check)(InstanceTable *table, const GPtrArray *awake);

/* Each check has a thread of its own, so that a walk of a disk delays no other. */
typedef struct {
    InstanceTable *table;
    Check check;
    bool running;
} Monitor;

struct InstanceTable {
    Cancel *closing;
    FreeSpace space;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    GHashTable *awake;  /* name -> Instance */
    GHashTable *locked; /* names */
    Monitor monitors[3];
    unsigned threads; /* monitors, and those that clear a dead workspace */
};

struct InstanceLock {
    InstanceTable *table;
    char *name;
};

static void unref_instance(void *instance)
{
    instance_unref(instance);
}

Instance *instance_table_find(InstanceTable *table, const char *name)
{
    HOLD(&table->lock);
    Instance *instance = g_hash_table_lookup(table->awake, name);
    return instance ? instance_ref(instance) : NULL;
}

void instance_unlock(InstanceLock *lock)
{
    HOLD(&lock->table->lock);
    g_hash_table_remove(lock->table->locked, lock->name);
    pthread_cond_broadcast(&lock->table->changed);
    g_free(lock->name);
    g_free(lock);
}

void instance_table_add(InstanceLock *lock, Instance *instance)
{
    HOLD(&lock->table->lock);
    g_hash_table_insert(lock->table->awake, g_strdup(lock->name), instance_ref(instance));
    pthread_cond_broadcast(&lock->table->changed);
}

void instance_table_stop(InstanceLock *lock)
{
    g_autoptr(Instance) instance = instance_table_find(lock->table, lock->name);
    if (!instance)
        return;
    instance_stop(instance);
    HOLD(&lock->table->lock);
    g_hash_table_remove(lock->table->awake, lock->name);
}

static GPtrArray *list_awake(InstanceTable *table)
{
    GPtrArray *awake = g_ptr_array_new_with_free_func(unref_instance);
    HOLD(&table->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table->awake);
    for (void *instance; g_hash_table_iter_next(&iterator, NULL, &instance);)
        g_ptr_array_add(awake, instance_ref(instance));
    return awake;
}

json_t *instance_table_names(InstanceTable *table)
{
    g_autoptr(GPtrArray) awake = list_awake(table);
    json_t *names = json_array();
    for (unsigned i = 0; i < awake->len; i++)
        if (!strchr(instance_name(awake->pdata[i]), '.'))
            json_array_append_new(names, json_string(instance_name(awake->pdata[i])));
    return names;
}

static void count_thread_out(InstanceTable *table)
{
    HOLD(&table->lock);
    table->threads--;
    pthread_cond_broadcast(&table->changed);
}

static void clear_dead(void *data)
{
    InstanceLock *lock = data;
    InstanceTable *table = lock->table;
    Instance *instance = instance_table_find(table, lock->name);
    if (instance && !instance_is_alive(instance)) {
        log_warn("workspace %s ended unexpectedly", lock->name);
        instance_table_stop(lock);
    }
    instance_unref(instance);
    instance_unlock(lock);
    count_thread_out(table);
}

/* On a thread of its own, since its processes may take a minute to go. */
static void start_clearing(InstanceTable *table, const char *name)
{
    g_autoptr(InstanceLock) lock = instance_table_lock(table, name, wait_seconds(0, NULL), NULL);
    HOLD(&table->lock);
    if (lock && task_detach(clear_dead, lock, NULL)) {
        lock = NULL;
        table->threads++;
    }
}

static double check_processes(InstanceTable *table, const GPtrArray *awake)
{
    g_autoptr(ProcTable) processes = NULL;
    for (unsigned i = 0; i < awake->len; i++) {
        if (instance_is_alive(awake->pdata[i]))
            limiter_check(instance_limiter(awake->pdata[i]), &processes);
        else
            start_clearing(table, instance_name(awake->pdata[i]));
    }
    return CHECK_EVERY_S;
}

static double check_disks(InstanceTable *table, const GPtrArray *awake)
{
    for (unsigned i = 0; i < awake->len && !cancel_is_triggered(table->closing); i++)
        limiter_check_disk(instance_limiter(awake->pdata[i]));
    return CHECK_DISKS_EVERY_S;
}

static double check_free_space(InstanceTable *table, const GPtrArray *awake)
{
    g_autoptr(GPtrArray) limiters = g_ptr_array_new();
    for (unsigned i = 0; i < awake->len; i++)
        g_ptr_array_add(limiters, instance_limiter(awake->pdata[i]));
    return free_space_check(&table->space, limiters);
}

static bool is_needed(Monitor *monitor)
{
    InstanceTable *table = monitor->table;
    HOLD(&table->lock);
    monitor->running =
        g_hash_table_size(table->awake) + g_hash_table_size(table->locked) > 0 && !cancel_is_triggered(table->closing);
    return monitor->running;
}

static double check_once(const Monitor *monitor)
{
    g_autoptr(GPtrArray) awake = list_awake(monitor->table);
    return monitor->check(monitor->table, awake);
}

static void run_monitor(void *data)
{
    Monitor *monitor = data;
    while (is_needed(monitor))
        wait_sleep(check_once(monitor), wait_forever(monitor->table->closing), NULL);
    count_thread_out(monitor->table);
}

static bool start_monitors(InstanceTable *table, GError **error)
{
    for (Monitor *monitor = table->monitors; monitor < table->monitors + G_N_ELEMENTS(table->monitors); monitor++) {
        if (monitor->running || cancel_is_triggered(table->closing))
            continue;
        if (!(monitor->running = task_detach(run_monitor, monitor, error)))
            return false;
        table->threads++;
    }
    return true;
}

InstanceLock *instance_table_lock(InstanceTable *table, const char *name, Wait wait, GError **error)
{
    HOLD(&table->lock);
    while (g_hash_table_contains(table->locked, name))
        if (!wait_condition(&table->changed, &table->lock, wait, error))
            return NULL;
    if (!start_monitors(table, error))
        return NULL;
    InstanceLock *lock = g_new(InstanceLock, 1);
    *lock = (InstanceLock){table, g_strdup(name)};
    g_hash_table_add(table->locked, lock->name);
    return lock;
}

InstanceTable *instance_table_new(const char *disks)
{
    InstanceTable *table = g_new(InstanceTable, 1);
    *table = (InstanceTable){
        .closing = cancel_new(),
        .space = {.folder = disks},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .awake = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, unref_instance),
        .locked = g_hash_table_new(g_str_hash, g_str_equal),
        .monitors = {{.table = table, .check = check_processes},
                     {.table = table, .check = check_disks},
                     {.table = table, .check = check_free_space}},
    };
    return table;
}

void instance_table_free(InstanceTable *table)
{
    cancel_trigger(table->closing, NULL);
    g_autoptr(GPtrArray) awake = list_awake(table);
    for (unsigned i = 0; i < awake->len; i++) {
        /* One that is locked is being cleared already. */
        g_autoptr(InstanceLock) lock =
            instance_table_lock(table, instance_name(awake->pdata[i]), wait_seconds(0, NULL), NULL);
        if (lock)
            instance_table_stop(lock);
    }
    pthread_mutex_lock(&table->lock);
    while (table->threads > 0)
        pthread_cond_wait(&table->changed, &table->lock);
    pthread_mutex_unlock(&table->lock);

    g_hash_table_unref(table->awake);
    g_hash_table_unref(table->locked);
    pthread_mutex_destroy(&table->lock);
    pthread_cond_destroy(&table->changed);
    cancel_unref(table->closing);
    g_free(table);
}
