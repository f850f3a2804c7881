#include "admin/service.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/control.h"
#include "admin/doctor.h"
#include "admin/doctor_runs.h"
#include "admin/site.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "base/worker.h"
#include "bot/config/settings.h"
#include "bot/config/store_setup.h"
#include "bot/store/facts.h"
#include "workspace/protocol/layout.h"

#define CLIENTS_POLL_S 0.02
enum { TERMINAL_GRACE_S = 2 };

bool service_make_state_folder(const char *state_dir, GError **error)
{
    struct stat status;
    if (g_mkdir_with_parents(state_dir, 0711) < 0 || stat(state_dir, &status) < 0) {
        fail_errno(error, errno, "making the state folder %s", state_dir);
        return fail_next_step(error, "Set THIMBLE_STATE_DIR to a folder that you may write.");
    }
    if (status.st_uid != geteuid())
        return fail(error, ERROR_PERMISSION_DENIED,
                    "the state folder %s belongs to user %u" NEXT_STEP
                    "Run Thimble as that user, or set THIMBLE_STATE_DIR to a folder of your own.",
                    state_dir, status.st_uid);
    /* The worker must pass through it to its own folders. Each folder inside guards itself. */
    if (geteuid() == 0 && chmod(state_dir, (status.st_mode & ALLPERMS) | S_IXGRP | S_IXOTH) < 0)
        return fail_errno(error, errno, "opening %s to the worker", state_dir);
    return worker_can_reach(state_dir, error);
}

int service_lock_folder(const char *state_dir, GError **error)
{
    g_autofree char *folder = g_build_filename(state_dir, STATE_SERVICE, NULL);
    auto_fd int fd =
        mkdir(folder, 0700) == 0 || errno == EEXIST ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0 || fchmod(fd, 0700) < 0) {
        fail_errno(error, errno, "opening %s", folder);
        return -1;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd_steal(&fd);
    fail(error, ERROR_CONFLICT,
         "another Thimble is using %s" NEXT_STEP "Stop it first, or set THIMBLE_STATE_DIR to another folder.",
         state_dir);
    return -1;
}

int service_lock_state(const char *state_dir, int how, GError **error)
{
    auto_fd int fd = open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        fail_errno(error, errno, "opening %s", state_dir);
        return -1;
    }
    if (flock(fd, how | LOCK_NB) == 0)
        return fd_steal(&fd);
    fail(error, ERROR_CONFLICT, "a backup or a restore of %s is under way" NEXT_STEP "Try again when it has ended.",
         state_dir);
    return -1;
}

static bool read_listen_address(Service *service, const json_t *environment, GError **error)
{
    const char *given = json_get_text(environment, "THIMBLE_LISTEN", "");
    g_autoptr(GString) text = g_string_new("http://");
    g_string_append(text, *given ? given : "127.0.0.1:8470");
    g_string_replace(text, "//localhost:", "//127.0.0.1:", 1);
    service->listen = url_parse(text->str, NULL);
    struct in_addr address;
    if (!service->listen || inet_pton(AF_INET, service->listen->host, &address) != 1 || (*given && !strchr(given, ':')))
        return fail(error, ERROR_INVALID,
                    "THIMBLE_LISTEN must be an IPv4 address and a port, such as 127.0.0.1:8470, not '%.100s'", given);
    return true;
}

static char *page_url_of(const Url *listen)
{
    return g_strdup_printf("http://%s:%d/", g_str_equal(listen->host, "0.0.0.0") ? "127.0.0.1" : listen->host,
                           listen->port);
}

/* Commands work without the store key, since they are how lost values are replaced. The service does not start
 * without it, except on a restored backup, whose restore has named what is locked. */
bool service_check_key(Service *service, bool serves, GError **error)
{
    Store *store = service->bot->store;
    g_autoptr(GError) locked = NULL;
    bool was_told = false;
    if (!fact_get_switch(store, FACT_RESTORED_WITHOUT_KEY, &was_told, error))
        return false;
    if (store_check_key(store, service->environment, &locked))
        return !was_told || fact_set_switch(store, FACT_RESTORED_WITHOUT_KEY, false, error);
    if (serves && !was_told)
        return fail_take(error, &locked);
    log_error("%s: %s. %s", error_code_name(error_code(locked)), locked->message, error_next_step(locked));
    return true;
}

Service *service_open(const char *state_dir, const json_t *environment, GError **error)
{
    g_autoptr(Service) service = g_new0(Service, 1);
    service->lock_fd = -1;
    service->environment = environment;
    service->reopen = cancel_new();
    service->doctor = doctor_runs_new(doctor_check, service);
    if (!read_listen_address(service, environment, error) || !service_make_state_folder(state_dir, error) ||
        (service->lock_fd = service_lock_folder(state_dir, error)) < 0)
        return NULL;
    g_autofree char *page_url = page_url_of(service->listen);
    service->bot = bot_open(state_dir, page_url, environment, error);
    return service->bot ? g_steal_pointer(&service) : NULL;
}

bool service_serve(Service *service, GError **error)
{
    /* The address is taken first, so that a clash shows before any work is resumed; it answers only at the end. */
    return (service->web = admin_site_open(service, error)) && bot_start(service->bot, error) &&
           (service->control = control_start(service, error)) && http_server_start(service->web, error);
}

void service_drain(Service *service, Cancel *hurry)
{
    Bot *bot = service->bot;
    int64_t limit_s = setting_number(bot->config, SETTING_drain_s);
    Wait wait = wait_seconds((double)limit_s, hurry);
    agent_drain(bot->agent);
    log_info("draining: waiting up to %" PRId64 " s for %u running turns; another signal ends the wait", limit_s,
             agent_count_busy(bot->agent));
    bot_drain(bot, wait);
    /* `thimble ask` has yet to fetch the answer and its files. */
    Wait grace = wait_within(wait, TERMINAL_GRACE_S);
    while (control_has_clients(service->control) && wait_sleep(CLIENTS_POLL_S, grace, NULL))
        continue;
    log_info("shutting down; %u unfinished turns go on at the next start", agent_count_busy(bot->agent));
}

void service_close(Service *service)
{
    if (!service)
        return;

    g_clear_pointer(&service->web, http_server_close);
    g_clear_pointer(&service->control, control_stop);
    g_clear_pointer(&service->doctor, doctor_runs_free);
    g_clear_pointer(&service->bot, bot_close);
    fd_close(&service->lock_fd);
    url_free(service->listen);
    cancel_unref(service->reopen);
    g_free(service);
}
