/* thimble-browser: serves browser.* requests on descriptor 3, inside a workspace. */
#include <fcntl.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/rpc.h"
#include "screenshots/capture.h"
#include "screenshots/loading.h"
#include "screenshots/probe.h"
#include "screenshots/protocol.h"
#include "screenshots/shoot.h"
#include "screenshots/side_by_side.h"
#include "screenshots/world.h"

enum { GUEST_FD = 3, MAX_PROBED_PORTS = 16 };
static const double ATTEND_EVERY_S = 0.25;

/* Each request has a deadline, so the wait for this has one too. */
static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

static json_t *check_rendering(DevTools *devtools, Wait wait, GError **error)
{
    json_auto_t *version = devtools_call(devtools, NULL, "Browser.getVersion", NULL, wait, error);
    Emulation desktop = emulation_default();
    g_autoptr(Page) page = version ? page_open(devtools, false, &desktop, wait, error) : NULL;
    if (!page || !page_load_asset(page, "fonts.html", wait, error))
        return NULL;
    g_autoptr(GBytes) png = capture_area(page, (Box){0, 0, 4, 4}, wait, error);
    g_autoptr(Picture) picture = png ? picture_decode(png, error) : NULL;
    if (!picture)
        return NULL;
    if (memcmp(picture->pixels, "\x22\xbb\x66", 3) != 0)
        return or_null(fail(error, ERROR_FAILED, "Chromium started, but did not draw a test page"));
    json_t *missing = page_run(page, "missingFonts", NULL, wait, error);
    return missing ? json_pack("{ss so}", "version", json_get_text(version, "product", ""), "missing_fonts", missing)
                   : NULL;
}

/* On a profile of its own, so that a check leaves nothing in the home folder. */
static json_t *serve_check(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    g_autofree char *profile = g_dir_make_tmp("thimble-browser-XXXXXX", error);
    if (!profile)
        return NULL;
    DevTools *devtools = devtools_start(profile, error);
    json_t *result = devtools ? check_rendering(devtools, request->wait, error) : NULL;
    devtools_stop(devtools);
    file_remove_tree(AT_FDCWD, profile, NULL);
    return result;
}

static json_t *serve_shoot(void *data, RpcRequest *request, GError **error)
{
    return shoot(data, request->args, request->wait, error);
}

static json_t *serve_compare(void *data, RpcRequest *request, GError **error)
{
    Visitor *visitor = data;
    int64_t before_tiles = json_get_int(request->args, "before_tiles", SHOT_MAX_COMPARED_TILES);
    return visitor_wake(visitor, request->wait, error)
               ? side_by_side(visitor->devtools, (int)CLAMP(before_tiles, 1, SHOT_MAX_COMPARED_TILES), request->wait,
                              error)
               : NULL;
}

static json_t *serve_quit(void *data, RpcRequest *request, GError **error G_GNUC_UNUSED)
{
    visitor_quit(data, request->wait);
    return json_object();
}

static json_t *serve_probe(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error G_GNUC_UNUSED)
{
    const json_t *ports = json_object_get(request->args, "ports");
    json_t *result = json_pack("{s[] s[]}", "pages", "others");
    for (size_t i = 0; i < MIN(json_array_size(ports), MAX_PROBED_PORTS); i++) {
        json_t *port = json_array_get(ports, i);
        Serves serves = probe_port_once((int)json_integer_value(port), request->wait);
        if (serves != SERVES_NOTHING)
            json_array_append(json_object_get(result, serves == SERVES_PAGES ? "pages" : "others"), port);
    }
    return result;
}

static json_t *serve(void *data, RpcRequest *request, GError **error)
{
    static const RpcRoute routes[] = {
        {"browser.check", serve_check}, {"browser.shoot", serve_shoot}, {"browser.compare", serve_compare},
        {"browser.probe", serve_probe}, {"browser.quit", serve_quit},
    };
    HOLD(&one_at_a_time);
    visitor_resume(data);
    return rpc_dispatch(routes, G_N_ELEMENTS(routes), data, request, error);
}

int main(void)
{
    log_set_program("browser");
    Visitor visitor = {0};
    g_autoptr(GError) error = NULL;
    g_autoptr(Rpc) rpc = rpc_start_take(GUEST_FD, &(RpcOptions){.handler = serve, .data = &visitor}, &error);
    if (!rpc) {
        log_error("%s", error->message);
        return 1;
    }
    while (!rpc_wait_closed(rpc, wait_seconds(ATTEND_EVERY_S, NULL))) {
        HOLD(&one_at_a_time);
        visitor_attend(&visitor);
    }
    rpc_close(rpc);
    visitor_clear(&visitor);
    return 0;
}
