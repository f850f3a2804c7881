/* Threads. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef void (*TaskFunction)(void *data);
typedef struct Task Task;

/* Every started task must be joined. Joining NULL does nothing. */
Task *task_start(TaskFunction function, void *data, GError **error);
void task_join(Task *task);

/* For a thread whose end its owner learns of in another way. */
bool task_detach(TaskFunction function, void *data, GError **error);
