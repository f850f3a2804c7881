/* Starts a host on this machine and connects to it. docs/reference/protocols.md has the operations, and
 * host_messages.h has their arguments and results. */
#pragma once
#include "base/rpc.h"

typedef struct HostProcess HostProcess;

/* `host_folder` is made if missing, and serves one host at a time. The other two need not exist yet: install.json and
 * home/ are read at each start of a workspace. Any thread may call this; the host ends when its socket closes. */
HostProcess *host_process_start(const char *host_folder, const char *install_folder, const char *mirrors_folder,
                                const RpcOptions *options, GError **error);
/* The same, with the usual folders of a state folder. */
HostProcess *host_process_start_in(const char *state_dir, const RpcOptions *options, GError **error);
Rpc *host_process_rpc(HostProcess *host);

/* Builds and ends a whole sandbox. Fails with the reason if this machine cannot. */
G_GNUC_WARN_UNUSED_RESULT bool host_process_probe(HostProcess *host, Wait wait, GError **error);

/* For a host that does not answer: kills it, and its sandboxes die with it. host_process_stop must still follow. */
void host_process_kill(HostProcess *host);

/* Closes the connection and reaps the host, which ends every sandbox first. */
void host_process_stop(HostProcess *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostProcess, host_process_stop)
