/* git-remote-thimble: git's way from inside a workspace to the service. See gitremote-helpers(7). It has no authority
 * of its own; the service checks every request. */
#pragma once
#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "base/rpc.h"

/* Whether git was started by one of Thimble's own scripts. */
static inline bool remote_is_in_script(void)
{
    const char *value = g_getenv("THIMBLE_GIT_REPORT");
    return value && *value;
}

/* Takes `args`. Connects on first use. */
json_t *service_call(const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, GError **error);

/* Copies part of a transfer to a descriptor. */
bool service_download(const char *transfer, int64_t offset, int64_t size, int fd, GError **error);

/* Appends all that the descriptor gives to a transfer, and advances `*offset`. */
bool service_upload(const char *transfer, int64_t *offset, int fd, GError **error);

/* Shows a refusal on standard error, where git passes it on. */
void service_report(const GError *refusal);

/* Starts git with these arguments, reading and writing the descriptors; -1 is /dev/null. */
pid_t local_git_start(const char *const *args, int input, int output, GError **error);
bool local_git_finish(pid_t pid, GError **error);

/* What git prints, without the last line break. */
char *local_git_output(const char *const *args, const char *input, GError **error);

/* A descriptor from which the text can be read. */
int text_as_file(const char *text, GError **error);

/* A line without its break, or NULL at the end. */
char *read_line(FILE *from);

typedef struct {
    const char *name; /* of the remote, or its URL */
    const char *repo;
    json_t *refs; /* as last listed */
    bool dry_run;
    bool leased; /* --force-with-lease, which git has checked itself */
} Remote;

bool remote_list(Remote *remote, bool for_push, GError **error);
bool remote_fetch(const Remote *remote, json_t *wants, GError **error);

/* Pushes "[+]SOURCE:DESTINATION" and prints git's status line for it. */
void remote_push(const Remote *remote, const char *spec);

/* Obeys git's commands on standard input until they end. */
bool remote_serve_git(const char *name, const char *repo, GError **error);

/* Serves git-lfs as a standalone transfer agent. */
bool remote_serve_lfs(GError **error);

/* As `ssh-keygen -Y sign` does for git: puts the signature of the commit in that file beside it, as PATH.sig. */
bool remote_sign(const char *path, GError **error);
