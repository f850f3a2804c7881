#include "workspace/host/spawner.h"

#include "base/error.h"
#include "base/lock.h"

typedef struct {
    const SandboxSpec *spec;
    GError **error;
    Sandbox *sandbox;
    bool done;
} SpawnRequest;

/* A process has one main thread, so it has one of these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static GQueue requests = G_QUEUE_INIT;
static bool stopped;

void spawner_run(SandboxKit *kit)
{
    HOLD(&lock);
    while (!stopped || !g_queue_is_empty(&requests)) {
        SpawnRequest *request = g_queue_pop_head(&requests);
        if (!request) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        request->sandbox = sandbox_start(kit, request->spec, request->error);
        request->done = true;
        pthread_cond_broadcast(&changed);
    }
}

void spawner_stop(void)
{
    HOLD(&lock);
    stopped = true;
    pthread_cond_broadcast(&changed);
}

Sandbox *spawner_start_sandbox(const SandboxSpec *spec, GError **error)
{
    SpawnRequest request = {.spec = spec, .error = error};
    HOLD(&lock);
    if (stopped)
        return or_null(fail(error, ERROR_UNAVAILABLE, "the host is shutting down"));
    g_queue_push_tail(&requests, &request);
    pthread_cond_broadcast(&changed);
    while (!request.done)
        pthread_cond_wait(&changed, &lock);
    return request.sandbox;
}
