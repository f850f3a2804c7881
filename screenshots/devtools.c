#include "screenshots/devtools.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/json_escapes.h"
#include "base/process.h"
#include "base/text.h"

enum { MAX_MESSAGE = 96 << 20, READ_SIZE = 256 << 10, LOG_TAIL = 600, SEND_TIMEOUT_S = 10, QUIT_POLL_S = 1 };

typedef struct {
    DevToolsHandler handle;
    void *data;
} Listener;

struct DevTools {
    pid_t pid;
    int socket;
    int log;
    bool broken;
    int64_t last_id;
    GString *input;
    size_t taken;   /* so much of `input` has been handled */
    size_t scanned; /* and up to here the rest holds no end of a message */
    GArray *listeners;
};

#define CLOSED_PORT "http://127.0.0.1:9"

/* clang-format off */
static const char *const flags[] = {
    "--headless", "--remote-debugging-pipe", "--no-startup-window",
    /* Its own sandbox needs the user namespaces that ours forbids. The workspace is its sandbox. */
    "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-crash-reporter", "--disable-breakpad",
    "--no-first-run", "--no-default-browser-check", "--disable-extensions", "--disable-default-apps",
    "--disable-component-extensions-with-background-pages", "--password-store=basic", "--mute-audio",
    /* The same page must give the same pixels. */
    "--hide-scrollbars", "--force-color-profile=srgb", "--font-render-hinting=none", "--disable-lcd-text",
    "--disable-partial-raster", "--disable-background-timer-throttling", "--disable-renderer-backgrounding",
    /* Even headless, it draws a window of its own, and animates that while a page loads. */
    "--window-size=100,100", "--animation-duration-scale=0",
    /* Headless, it believes that there is no mouse. The last setting draws what is beyond the screen. Asking for that
     * with each picture would apply these again, over a phone's touch screen. */
    ("--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4,"
     "mainFrameClipsContent=false"),
    /* Fewer processes to wake for each request and each frame. */
    "--in-process-gpu", "--enable-features=NetworkServiceInProcess2",
    /* A page that grows without end then crashes alone, before the workspace and its servers run out of memory. */
    "--js-flags=--max-old-space-size=1024",
    /* Gives elements the role and the name that they have in the accessibility tree. */
    "--enable-blink-features=ComputedAccessibilityInfo",
    /* Development servers sign their own certificates. */
    "--allow-insecure-localhost",
    /* Each look-up of its own would be reported to the thread as a blocked host. */
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings",
    "--disable-domain-reliability", "--disable-client-side-phishing-detection", "--disable-field-trial-config",
    ("--disable-features=AutofillServerCommunication,NetworkTimeServiceQuerying,OptimizationHints,Translate,"
     "MediaRouter,BackForwardCache,HttpsUpgrades,PaintHolding,RenderDocument,ProactivelySwapBrowsingInstance,"
     "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"
     "PreloadTopChromeWebUI,AimEnabled,AimServerEligibilityEnabled,AimServerRequestOnStartupEnabled"),
    ("--gaia-url=" CLOSED_PORT), ("--gcm-checkin-url=" CLOSED_PORT), ("--component-updater=url-source=" CLOSED_PORT),
};
/* clang-format on */

/* No command-line flag turns these off. Each would call out once a form is filled in or a host is not found. */
static const char preferences[] =
    "{\"credentials_enable_service\":false,\"profile\":{\"password_manager_leak_detection\":false},"
    "\"alternate_error_pages\":{\"enabled\":false},\"safebrowsing\":{\"enabled\":false},"
    "\"net\":{\"network_prediction_options\":2},\"search\":{\"suggest_enabled\":false},"
    "\"browser\":{\"enable_spellchecking\":false},\"spellcheck\":{\"dictionaries\":[],\"dictionary\":\"\"}}";

static bool prepare_profile(const char *profile, GError **error)
{
    g_autofree char *folder = g_build_filename(profile, "Default", NULL);
    if (g_mkdir_with_parents(folder, 0700) < 0)
        return fail_errno(error, errno, "making %s", folder);
    /* Sleep kills Chromium, and the process id in the lock that it leaves may be in use again. */
    g_autofree char *lock = g_build_filename(profile, "SingletonLock", NULL);
    unlink(lock);
    g_autofree char *path = g_build_filename(folder, "Preferences", NULL);
    return g_file_set_contents_full(path, preferences, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static pid_t spawn_chromium(const char *program, const char *profile, int socket, int log, GError **error)
{
    g_autofree char *profile_flag = g_strconcat("--user-data-dir=", profile, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        g_strv_builder_add(builder, flags[i]);
    g_strv_builder_add(builder, profile_flag);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    const int fds[] = {-1, log, log, socket, socket};
    ProcessSpec spec = {.argv = (const char *const *)argv,
                        .envp = (const char *const *)environ,
                        .fds = fds,
                        .fd_count = G_N_ELEMENTS(fds)};
    return process_spawn(&spec, error);
}

DevTools *devtools_start(const char *profile, GError **error)
{
    const char *program = g_getenv("THIMBLE_BROWSER");
    if (text_is_empty(program) || access(program, X_OK) < 0) {
        fail(error, ERROR_TOOL_MISSING, "the workspace has no browser at '%s'", program ? program : "");
        return or_null(
            fail_next_step(error, "The operator can add one with `thimble sandbox install --browser PATH`."));
    }
    auto_fd int ours = -1, theirs = -1;
    if (!prepare_profile(profile, error) || !socket_pair_open(&ours, &theirs, error))
        return NULL;
    g_autoptr(DevTools) devtools = g_new0(DevTools, 1);
    devtools->socket = fd_steal(&ours);
    devtools->input = g_string_new(NULL);
    devtools->listeners = g_array_new(FALSE, FALSE, sizeof(Listener));
    devtools->log = memfd_create("chromium.log", MFD_CLOEXEC);
    devtools->pid = spawn_chromium(program, profile, theirs, devtools->log, error);
    return devtools->pid < 0 ? NULL : g_steal_pointer(&devtools);
}

void devtools_stop(DevTools *devtools)
{
    if (!devtools)
        return;
    if (devtools->pid > 0)
        process_wait(devtools->pid, NULL, wait_seconds(0, NULL), NULL);
    fd_close(&devtools->socket);
    fd_close(&devtools->log);
    g_string_free(devtools->input, TRUE);
    g_array_unref(devtools->listeners);
    g_free(devtools);
}

void devtools_quit(DevTools *devtools, Wait wait)
{
    devtools_post(devtools, NULL, "Browser.close", NULL);
    /* It would not get far with nobody reading what it says. */
    while (devtools_listen(devtools, QUIT_POLL_S, wait, NULL)) {
    }
    process_wait(devtools->pid, NULL, wait, NULL);
    devtools->pid = 0;
}

void devtools_signal(const DevTools *devtools, int number)
{
    if (devtools->pid > 0)
        kill(-devtools->pid, number);
}

bool devtools_is_usable(const DevTools *devtools)
{
    struct pollfd watched = {.fd = devtools->socket, .events = POLLRDHUP};
    return !devtools->broken && poll(&watched, 1, 0) == 0;
}

void devtools_add_handler(DevTools *devtools, DevToolsHandler handler, void *data)
{
    g_array_append_vals(devtools->listeners, &(Listener){handler, data}, 1);
}

void devtools_remove_handler(DevTools *devtools, const void *data)
{
    for (unsigned i = devtools->listeners->len; i-- > 0;)
        if (g_array_index(devtools->listeners, Listener, i).data == data)
            g_array_remove_index(devtools->listeners, i);
}

static bool fail_ended(DevTools *devtools, GError **error)
{
    char tail[LOG_TAIL];
    off_t size = lseek(devtools->log, 0, SEEK_END);
    ssize_t count = pread(devtools->log, tail, sizeof tail, MAX(size - LOG_TAIL, 0));
    g_autofree char *said = text_from_bytes(tail, (size_t)MAX(count, 0));
    devtools->broken = true;
    return fail(error, ERROR_UNAVAILABLE, "Chromium ended unexpectedly. Its last output:\n%s", g_strstrip(said));
}

static bool send_command(DevTools *devtools, const char *session, const char *method, json_t *params, GError **error)
{
    json_auto_t *command = json_pack("{sI ss ss* so*}", "id", (json_int_t)++devtools->last_id, "method", method,
                                     "sessionId", session, "params", params);
    g_autofree char *text = json_format(command);
    Wait wait = wait_seconds(SEND_TIMEOUT_S, NULL);
    for (size_t done = 0, size = strlen(text) + 1; done < size;) {
        ssize_t count = send(devtools->socket, text + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            done += (size_t)count;
        else if ((errno != EAGAIN && errno != EINTR) || !wait_fd(devtools->socket, POLLOUT, wait, NULL))
            return fail_ended(devtools, error);
    }
    return true;
}

static bool read_more(DevTools *devtools, Wait wait, GError **error)
{
    GString *input = devtools->input;
    g_string_erase(input, 0, (gssize)devtools->taken);
    devtools->taken = 0;
    size_t had = devtools->scanned = input->len;
    if (had > MAX_MESSAGE) {
        devtools->broken = true;
        return fail(error, ERROR_TOO_LARGE, "the page produced a message of over %d MiB", MAX_MESSAGE >> 20);
    }
    if (!wait_fd(devtools->socket, POLLIN, wait, error))
        return false;
    g_string_set_size(input, had + READ_SIZE);
    ssize_t count = recv(devtools->socket, input->str + had, READ_SIZE, 0);
    g_string_truncate(input, had + (size_t)MAX(count, 0));
    return count > 0 || fail_ended(devtools, error);
}

static json_t *next_message(DevTools *devtools, Wait wait, GError **error)
{
    GString *input = devtools->input;
    const char *end = NULL;
    while (!(end = memchr(input->str + devtools->scanned, '\0', input->len - devtools->scanned)))
        if (!read_more(devtools, wait, error))
            return NULL;
    char *start = input->str + devtools->taken;
    devtools->taken = devtools->scanned = (size_t)(end - input->str) + 1;
    json_mend_escapes(start);
    return json_parse(start, (size_t)(end - start), error);
}

static bool handle_event(DevTools *devtools, json_t *message, GError **error)
{
    const char *method = json_get_text(message, "method", NULL);
    for (unsigned i = 0; method && i < devtools->listeners->len; i++) {
        const Listener *listener = &g_array_index(devtools->listeners, Listener, i);
        if (!listener->handle(listener->data, json_get_text(message, "sessionId", ""), method,
                              json_object_get(message, "params"), error)) {
            devtools->broken = true;
            return false;
        }
    }
    return true;
}

static bool ends_session(const json_t *message, const char *session)
{
    return session && g_str_equal(json_get_text(message, "method", ""), "Target.detachedFromTarget") &&
           g_str_equal(json_get_text(json_object_get(message, "params"), "sessionId", ""), session);
}

static json_t *await_last_reply(DevTools *devtools, const char *session, const char *method, Wait wait, GError **error)
{
    for (int64_t id = devtools->last_id;;) {
        json_auto_t *message = next_message(devtools, wait, error);
        if (!message || !handle_event(devtools, message, error))
            return NULL;
        if (ends_session(message, session))
            return or_null(fail(error, ERROR_FAILED, "the tab closed"));
        if (json_get_int(message, "id", 0) != id)
            continue;
        json_t *result = json_object_get(message, "result");
        if (result)
            return json_incref(result);
        const char *reason = json_get_text(json_object_get(message, "error"), "message", "no reason given");
        return or_null(fail(error, ERROR_FAILED, "Chromium refused %s: %s", method, reason));
    }
}

json_t *devtools_call(DevTools *devtools, const char *session, const char *method, json_t *params, Wait wait,
                      GError **error)
{
    /* A handler may free the caller's string, with the tab that it names. */
    g_autofree char *kept = g_strdup(session);
    if (!send_command(devtools, kept, method, params, error))
        return NULL;
    return await_last_reply(devtools, kept, method, wait, error);
}

void devtools_post(DevTools *devtools, const char *session, const char *method, json_t *params)
{
    send_command(devtools, session, method, params, NULL);
}

bool devtools_listen(DevTools *devtools, double seconds, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_auto_t *message = next_message(devtools, wait_within(wait, seconds), &cause);
    if (message)
        return handle_event(devtools, message, error);
    return error_is(cause, ERROR_TIMED_OUT) ? wait_check(wait, error) : fail_take(error, &cause);
}

bool devtools_pause(DevTools *devtools, double seconds, Wait wait, GError **error)
{
    for (Wait pause = wait_within(wait, seconds); wait_remaining_ms(pause) > 0;)
        if (!devtools_listen(devtools, wait_remaining_ms(pause) / 1000.0, wait, error))
            return false;
    return wait_check(wait, error);
}
