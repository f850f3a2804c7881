/* The process between the guest and one command. As a child subreaper it keeps the command's whole tree beneath it. */
#pragma once
#include <stdbool.h>

#define SUPERVISOR_NAME "thimble-watch"
#define SUPERVISOR_NO_WRITES "--no-writes"

enum {
    SUPERVISOR_REPORT_FD = 3,
    SUPERVISOR_CHANNEL_FD = 4, /* optional: becomes the command's descriptor 3 */
};

/* Written when the command exits and, if `others_remain`, again when the last of them has. */
typedef struct {
    int status;
    bool others_remain;
} SupervisorReport;

/* `command[0]` is a path, or SUPERVISOR_NO_WRITES before one. Returns the supervisor's own exit status. */
int supervisor_run(char **command);
