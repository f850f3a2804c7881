/* Why a sandbox did not start, and what fixes it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    bool namespaces_off;     /* by a sysctl */
    bool apparmor_restricts; /* Ubuntu's rule against unprivileged user namespaces */
    bool apparmor_confined;  /* we run under a profile, as in a container */
    bool seccomp_filtered;   /* likewise */
} MachineFacts;

MachineFacts machine_facts_read(void);

/* Always sets the error. `said` is what the launcher and bubblewrap printed. */
bool sandbox_diagnose(const char *said, MachineFacts facts, const char *launcher_path, GError **error);
