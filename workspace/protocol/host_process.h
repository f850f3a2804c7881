/* Starts a host on this machine and connects to it. docs/protocol.md describes the operations.
 *
 *   host.status         {} -> {installation: the record or null, limits: "cgroup v2", "cgroup v1" or "watchdog",
 *                              watchdog_reason, free_disk_mb, awake}
 *   host.probe          {} -> {supported, problem?}        builds and ends a whole sandbox
 *   workspace.start     {workspace, borrow?, memory_disk_mb?, bare?, background?, base?, hosts?, limits?, version?}
 *                          -> {created, started, notices}  makes the disk if it is new; idempotent
 *   workspace.configure {workspace, hosts?, limits?, version?} -> {}
 *   workspace.sleep     {workspace} -> {}                  ends its processes and keeps its disk
 *   workspace.destroy   {workspace} -> {}                  also deletes the disk
 *   base.seal, base.stock, base.drop, base.list            disks that are set up
 *   network.*           {workspace, ...}                   passed to its gateway
 *   guest.*, browser.*  {workspace, ...}                   passed to its guest, bytes included
 *
 * `workspace` and `borrow` are [a-z0-9-]{1,200}. `hosts` is as in SandboxSpec; without it there is no gateway. `limits`
 * is {memory_mb, max_processes, cpu_percent, disk_mb}, where 0 or absent means none. If a limit ended a request's
 * command, the guest's result gains "limit": an error as error_to_json writes it.
 *
 * The other way, a guest's service.* requests arrive with `workspace` set by the host. */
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

/* Closes the connection and reaps the host, which ends every sandbox first. */
void host_process_stop(HostProcess *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostProcess, host_process_stop)
