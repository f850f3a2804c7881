#include "base/task.h"

#include <pthread.h>

#include "base/error.h"

struct Task {
    pthread_t thread;
};

typedef struct {
    TaskFunction function;
    void *data;
} Entry;

static void *enter(void *data)
{
    Entry entry = *(Entry *)data;
    g_free(data);
    entry.function(entry.data);
    return NULL;
}

Task *task_start(TaskFunction function, void *data, GError **error)
{
    g_autofree Task *task = g_new(Task, 1);
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){function, data};
    int errnum = pthread_create(&task->thread, NULL, enter, entry);
    if (errnum == 0)
        return g_steal_pointer(&task);
    g_free(entry);
    return or_null(fail_errno(error, errnum, "starting a thread"));
}

void task_join(Task *task)
{
    if (task)
        pthread_join(task->thread, NULL);
    g_free(task);
}

bool task_detach(TaskFunction function, void *data, GError **error)
{
    g_autofree Task *task = task_start(function, data, error);
    if (task)
        pthread_detach(task->thread);
    return task != NULL;
}
