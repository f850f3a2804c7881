/* Doing something to every running sandbox, so that a host which has fallen silent holds up no other. */
#include "base/json.h"
#include "base/lock.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

/* Then the caller goes on, and a slow host's share is finished without it. */
enum { PATIENCE_S = 5 };

/* One host's share. */
typedef struct {
    Workspaces *workspaces;
    WorkspaceVisit visit;
    void *visit_data;
    json_t *ids;
    Cancel *done;
} Errand;

static void visit_each(Workspaces *workspaces, const json_t *ids, WorkspaceVisit visit, void *visit_data)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        g_autoptr(WorkspaceRef) workspace =
            workspace_ref_get(workspaces->store, json_integer_value(json_array_get(ids, i)), NULL);
        if (workspace)
            visit(visit_data, workspace);
    }
}

static void count_errands(Workspaces *workspaces, int change)
{
    HOLD(&workspaces->lock);
    workspaces->errands += change;
    pthread_cond_broadcast(&workspaces->errand_ended);
}

static void run_errand(void *data)
{
    g_autofree Errand *errand = data;
    visit_each(errand->workspaces, errand->ids, errand->visit, errand->visit_data);
    json_decref(errand->ids);
    cancel_trigger(errand->done, NULL);
    cancel_unref(errand->done);
    count_errands(errand->workspaces, -1);
}

/* The result is triggered when it is done. */
static Cancel *start_errand(Workspaces *workspaces, json_t *ids, WorkspaceVisit visit, void *visit_data)
{
    Cancel *done = cancel_new();
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){workspaces, visit, visit_data, json_incref(ids), cancel_ref(done)};
    count_errands(workspaces, 1);
    if (!task_detach(run_errand, errand, NULL))
        run_errand(errand);
    return done;
}

/* {HOST: [thread]}. One that has no host yet counts as local. */
static json_t *group_by_host(Slots *slots)
{
    json_auto_t *placed = slots_list_placed(slots);
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(placed); i++) {
        const Host *host = slots_site(slots, json_integer_value(json_array_get(placed, i))).host;
        const char *name = host ? host_name(host) : LOCAL_HOST;
        if (!json_object_get(groups, name))
            json_object_set_new(groups, name, json_array());
        json_array_append(json_object_get(groups, name), json_array_get(placed, i));
    }
    return groups;
}

void visit_placed(Workspaces *workspaces, Slots *slots, WorkspaceVisit visit, void *visit_data)
{
    json_auto_t *groups = group_by_host(slots);
    g_autoptr(GPtrArray) errands = g_ptr_array_new_with_free_func((GDestroyNotify)cancel_unref);
    const char *host = NULL;
    json_t *ids = NULL;
    json_object_foreach (groups, host, ids)
        if (!g_str_equal(host, LOCAL_HOST))
            g_ptr_array_add(errands, start_errand(workspaces, ids, visit, visit_data));
    Wait patience = wait_seconds(PATIENCE_S, NULL);
    visit_each(workspaces, json_object_get(groups, LOCAL_HOST), visit, visit_data);

    HOLD(&workspaces->lock);
    for (guint i = 0; i < errands->len; i++)
        while (!cancel_is_triggered(errands->pdata[i]) &&
               wait_condition(&workspaces->errand_ended, &workspaces->lock, patience, NULL))
            continue;
}

void workspaces_visit_awake(Workspaces *workspaces, WorkspaceVisit visit, void *visit_data)
{
    visit_placed(workspaces, workspaces->slots, visit, visit_data);
}

void visits_await_end(Workspaces *workspaces)
{
    HOLD(&workspaces->lock);
    while (workspaces->errands > 0)
        pthread_cond_wait(&workspaces->errand_ended, &workspaces->lock);
}
