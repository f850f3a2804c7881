/* Commands and files in an awake workspace. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/workspaces/workspaces.h"

typedef struct {
    const char *script;      /* run by bash -c */
    const char *const *args; /* its $1, $2 and so on, NULL-terminated: the way to pass text that must stay text */
    const char *directory;   /* NULL is WORKSPACE_ROOT */
    const json_t *env;       /* {NAME: VALUE}, on top of the guest's own */
    GBytes *input;           /* standard input; optional */
    int64_t timeout_s;       /* 0 is command_timeout_s, which is also the most */
    size_t output_limit;     /* of the head and tail that come back; 0 is 30,000 bytes */
    bool background;         /* returns at once with a job number */
    const char *title;       /* how the list of jobs shows it; NULL is the script */
    bool works_in_job;       /* a background job does its work, so a limit that ends one is reported to it */
    bool memory_only;        /* it writes only to /dev/shm, so it runs as usual while writes are blocked */
    bool is_shown;           /* people may watch its output while it runs */
} Command;

typedef struct {
    int status;   /* 128 + N for signal N */
    char *output; /* both streams as valid UTF-8; if cut, it names the file that holds all of it */
    bool cut;
    int64_t job; /* of a background command, or of the processes that a command left running; else 0 */
    int64_t elapsed_ms;
} CommandResult;

void command_result_clear(CommandResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandResult, command_result_clear)

/* Any exit status is a success here. A time-out, a limit or a stop ends the command's whole tree and fails, with
 * the output so far in `result` where there is any. */
bool guest_run(Workspaces *workspaces, const WorkspaceRef *workspace, const Command *command, CommandResult *result,
               Wait wait, GError **error);

/* Background jobs. The list, an array of GuestJob, has no output; reading and stopping give what is new since the last
 * read, and peeking leaves it unread. Reading first waits up to `wait_s` for the job's shell to exit. */
GPtrArray *guest_jobs(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error);
GuestJob *guest_job_read(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, int64_t wait_s, Wait wait,
                         GError **error);
GuestJob *guest_job_peek(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait, GError **error);
GuestJob *guest_job_stop(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait, GError **error);

/* The command lines of the topmost processes of each job. */
GStrv guest_processes(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error);

/* Paths are absolute. A file of more than `limit` bytes is ERROR_TOO_LARGE. */

/* Up to `length` bytes from `offset`, and at most GUEST_PIECE_BYTES. Fewer mean that the file ends there. `file_size`
 * may be NULL. */
GBytes *guest_read_range(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, int64_t offset,
                         size_t length, int64_t *file_size, Wait wait, GError **error);

/* The whole file, in memory. */
GBytes *guest_read_file(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, size_t limit,
                        Wait wait, GError **error);

/* Both replace the file at once, make its parents and keep an old file's mode. The second reads a local descriptor to
 * its end, a piece at a time. */
bool guest_write_file(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, GBytes *content,
                      Wait wait, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool guest_copy_in(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, int fd, Wait wait,
                   GError **error);

/* Those of an array of paths that do not exist. */
json_t *guest_missing(Workspaces *workspaces, const WorkspaceRef *workspace, json_t *paths, Wait wait, GError **error);

/* The path as its files are really spelt: see path_respell. */
char *guest_respell(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, Wait wait, GError **error);
