/* How a job's servers were started, so that another workspace can start the same ones. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <sys/types.h>

/* [{"argv", "directory", "env"}]: the topmost programs beneath `root` whose trees listen, leaving out the shell with
 * the arguments `shell`, whose script may have done much else. Empty if one of them no longer shows its arguments. */
json_t *servers_describe(pid_t root, const char *const *shell);

/* An array of texts. */
json_t *servers_argv_json(const char *const *argv);
