#include "workspace/cluster/member.h"

#include <sys/stat.h>

#include "base/confine/confine.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "workspace/cluster/membership.h"
#include "workspace/cluster/messages.h"
#include "workspace/cluster/subjects.h"
#include "workspace/protocol/host_process.h"
#include "workspace/protocol/layout.h"

enum { RETRY_PAUSE_S = 1, LEAVE_TIMEOUT_S = 2, MAX_BOOT_ID = 64 };
#define REJOIN_PAUSE_S 0.2

static bool check_installed(const MemberSpec *spec, GError **error)
{
    g_autofree char *record = g_build_filename(spec->state_dir, STATE_INSTALL, "install.json", NULL);
    if (g_file_test(record, G_FILE_TEST_EXISTS))
        return true;
    return fail(error, ERROR_NOT_CONFIGURED,
                "no sandbox is installed in %s" NEXT_STEP
                "Run `thimble sandbox install` on this machine, with the same THIMBLE_STATE_DIR.",
                spec->state_dir);
}

bool member_check(const MemberSpec *spec, Wait wait, GError **error)
{
    if (!endpoint_is_host_name(spec->endpoint->user))
        return fail(error, ERROR_INVALID,
                    "THIMBLE_NATS_USER is this host's name: 1 to 40 lower-case letters, digits and hyphens, and not "
                    "'local'");
    g_autoptr(HostProcess) host =
        check_installed(spec, error) ? host_process_start_in(spec->state_dir, &(RpcOptions){0}, error) : NULL;
    return host && host_process_probe(host, wait, error);
}

/* This boot and this folder. The folder's lock keeps two hosts with the same answer from having sandboxes at once. */
static char *identify_machine(const char *state_dir)
{
    struct stat folder = {0};
    stat(state_dir, &folder);
    g_autoptr(GBytes) boot = file_read("/proc/sys/kernel/random/boot_id", MAX_BOOT_ID, NULL);
    g_autofree char *facts = g_strdup_printf("%s %ju %ju", boot ? (const char *)g_bytes_get_data(boot, NULL) : "",
                                             (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
}

/* A record without a ticket spares the service its wait for silence. */
static void announce_leaving(Bus *bus, const char *name, const char *machine)
{
    g_autofree char *key = g_strconcat(PRESENCE_KEYS, name, NULL);
    json_auto_t *record = message_format(presence_fields, &(Presence){.machine = machine});
    bus_store_json(bus, key, record, LEAVE_TIMEOUT_S, NULL);
}

static void work_while_connected(const MemberSpec *spec, Bus *bus, Cancel *stop)
{
    g_autofree char *machine = identify_machine(spec->state_dir);
    log_info("connected to NATS; asking to join");
    do {
        g_autoptr(GError) cause = NULL;
        membership_run(spec, bus, machine, stop, &cause);
        log_write(cancel_is_triggered(stop) ? "info" : "warn", "every sandbox has ended: %s", cause->message);
    } while (!bus_is_closed(bus) && wait_sleep(REJOIN_PAUSE_S, wait_forever(stop), NULL));
    announce_leaving(bus, spec->endpoint->user, machine);
}

bool member_run(const MemberSpec *spec, Cancel *stop, GError **error)
{
    g_autoptr(GError) landlock = NULL;
    if (!confine_check_landlock(&landlock))
        log_warn("%s. %s", landlock->message, error_next_step(landlock));
    g_autofree char *last_problem = NULL;
    do {
        g_autoptr(GError) problem = NULL;
        g_autoptr(Bus) bus = bus_connect(spec->endpoint, &problem);
        if (error_is(problem, ERROR_BAD_CREDENTIALS))
            return fail_take(error, &problem);
        if (bus)
            work_while_connected(spec, bus, stop);
        else if (g_strcmp0(last_problem, problem->message) != 0)
            log_warn("%s. %s", problem->message, error_next_step(problem));
        g_free(last_problem);
        last_problem = problem ? g_strdup(problem->message) : NULL;
    } while (wait_sleep(RETRY_PAUSE_S, wait_forever(stop), NULL));
    return true;
}
