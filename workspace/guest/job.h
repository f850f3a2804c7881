/* One supervised command with everything that it starts, in the foreground or the background. */
#pragma once
#include <jansson.h>
#include <sys/types.h>

#include "base/wait.h"

/* Counted by reference. Any thread may use it, but one at a time follows it. */
typedef struct Job Job;

typedef struct {
    const char *const *argv; /* argv[0] is a path */
    const char *directory;
    json_t *env;            /* optional */
    int input_fd;           /* or -1 */
    int channel_fd;         /* the command's descriptor 3, or -1 */
    bool channel_is_output; /* it is the standard output instead, so that only errors are gathered */
    const char *title;
    size_t output_limit;
    int64_t max_output; /* 0 for a helper of ours, whose output is neither limited nor saved */
    bool no_writes;     /* it cannot write to files, and its output is not saved */
} JobSpec;

/* The caller must go on to follow or detach it. */
Job *job_start(const JobSpec *spec, GError **error);
Job *job_ref(Job *job);
void job_unref(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_unref)

/* Gathers its output until the command exits. If the wait ends first, so does the whole tree. */
void job_follow(Job *job, Wait wait);

/* Goes on following it, on a thread of its own, until its last process is gone. On failure it is ended. */
bool job_detach(Job *job, GError **error);

/* Asks its follower to end the tree. `reason` becomes the report's refusal. */
void job_end(Job *job, const GError *reason);

/* Whether any of its processes lives. */
bool job_is_running(Job *job);

/* For threads other than the follower: until the command itself has exited, or until all of its processes have. */
typedef enum { UNTIL_EXIT, UNTIL_GONE } Until;
void job_wait(Job *job, Until until, Wait wait);

typedef enum { OUTPUT_OMIT, OUTPUT_PEEK, OUTPUT_READ } OutputUse;

/* {"title", "running", "elapsed_ms", "status", "refusal", "output", "cut"} */
json_t *job_report(Job *job, OutputUse use);

/* Its output so far, without a terminal's escapes. */
json_t *job_plain_output(Job *job);

/* Appends {"command"} for each of its topmost processes. */
void job_add_processes(Job *job, json_t *processes);

/* As process_tree_ports. */
void job_add_ports(Job *job, GArray *ports);

/* {"title", "programs", "command"}, as guest.servers gives them. */
json_t *job_describe_servers(Job *job);
