/* Runs Python in a sandbox's kernel, which keeps its variables between calls. The kernel's programs are in python/. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/workspaces/workspaces.h"

#define PYTHON_STATE_LOST "its state was lost, so the variables and imports of earlier calls are gone"

typedef struct {
    const WorkspaceRef *sandbox; /* awake: the context's workspace, or its scratch sandbox */
    const char *code;
    const char *directory; /* this and the rest are as in Command */
    const json_t *env;
    int64_t timeout_s;
    size_t output_limit;
} PythonCall;

typedef struct {
    char *path;
    int64_t size;
} WrittenFile;

/* All of it is untrusted. */
typedef struct {
    char *output;       /* may be NULL */
    bool kernel_ended;  /* the next call starts a new one */
    bool failed;        /* the code raised an exception */
    GArray *files;      /* of WrittenFile; NULL unless the kernel reported */
    int64_t more_files; /* written, and not listed */
    GPtrArray *figures; /* paths of pictures in the sandbox; NULL unless the kernel reported */
} PythonResult;

void python_result_clear(PythonResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PythonResult, python_result_clear)

/* An exception is a success here. After a failure, `result` has what there was. The context must have a thread, and
 * gets a notice if the kernel is not the one of that thread's last call. */
G_GNUC_WARN_UNUSED_RESULT
bool python_run(Workspaces *workspaces, Store *store, Config *config, Context *context, const PythonCall *call,
                PythonResult *result, GError **error);
