#include "bot/repos/screenshots/site.h"

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"

#define RECIPE_FILE ".thimble/screenshot.json"
#define RECIPE "the screenshot recipe (" RECIPE_FILE ", or an admin's override)"

enum { MAX_RECIPE_BYTES = 64 << 10, MAX_URL_BYTES = 8000, JOB_START_S = 20, DEV_PORT_S = 10, CALL_S = 60 };
static const double POLL_S = 0.2;

extern const EmbeddedFile screenshot_scripts[];

/* Most repositories have none, and that can be seen without a shell. */
static bool lacks_recipe(Repos *repos, const Context *context, const Checkout *checkout)
{
    if (!checkout->declared || g_strv_contains((const char *const *)checkout->declared->files, RECIPE_FILE))
        return false;
    json_auto_t *paths = json_pack("[s++]", checkout->directory, "/", RECIPE_FILE);
    json_auto_t *missing = guest_missing(repos->workspaces, context->workspace, paths, context->wait, NULL);
    return json_array_size(missing) > 0;
}

static char *read_recipe_text(Repos *repos, Context *context, const Checkout *checkout, GError **error)
{
    const char *override = checkout->grant ? json_get_text(checkout->grant->recipe, "screenshot", NULL) : NULL;
    if (override || lacks_recipe(repos, context, checkout))
        return g_strdup(override ?: "{}");
    Command command = {.script = "read_recipe.sh",
                       .args = (const char *[]){RECIPE_FILE, checkout->default_branch, NULL},
                       .directory = checkout->directory,
                       .output_limit = MAX_RECIPE_BYTES};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(repos->workspaces, context->workspace, screenshot_scripts, &command, &result, context->wait,
                          error))
        return NULL;
    if (result.cut)
        return or_null(fail(error, ERROR_TOO_LARGE, RECIPE_FILE " is over %d KiB", MAX_RECIPE_BYTES >> 10));
    if (result.status != 0)
        return or_null(fail(error, ERROR_INVALID, RECIPE_FILE ": %.200s" NEXT_STEP "Save it as UTF-8.",
                            g_strchomp(result.output)));
    return g_steal_pointer(&result.output);
}

static json_t *read_recipe(Repos *repos, Context *context, const Checkout *checkout, GError **error)
{
    g_autofree char *text = read_recipe_text(repos, context, checkout, error);
    if (!text)
        return NULL;
    json_auto_t *recipe = json_parse(text, strlen(text), error);
    if (!recipe)
        return or_null(fail_prefix(error, RECIPE));
    json_error_t problem;
    const char *url = NULL;
    const char *form = "/";
    json_t *steps = NULL, *stubs = NULL;
    if (json_unpack_ex(recipe, &problem, JSON_STRICT, "{s?s s?{ss so} s?o}", "url", &url, "sign_in", "url", &form,
                       "steps", &steps, "stubs", &stubs) < 0)
        return or_null(fail(error, ERROR_INVALID, RECIPE ": %s", problem.text));
    if (stubs && !json_is_array(stubs))
        return or_null(fail(error, ERROR_INVALID, RECIPE ": stubs must be a list"));
    if (form[0] != '/')
        return or_null(fail(error, ERROR_INVALID, RECIPE ": the url of sign_in must be a path, such as /login"));
    return json_steal(&recipe);
}

/* A step may type one of the admin's test-only variables, to keep a seeded password out of the repository. */
static bool fill_in_variables(json_t *steps, const Checkout *checkout, GError **error)
{
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *step = json_array_get(steps, i);
        const char *name = json_get_text(step, "variable", NULL);
        if (name && json_object_set(step, "text", json_object_get(checkout->env, name)) < 0)
            return fail(error, ERROR_NOT_CONFIGURED,
                        RECIPE " types the variable %.100s, which is not set" NEXT_STEP
                               "An admin can set it with `thimble repo variable OWNER/NAME NAME VALUE`.",
                        name);
    }
    return true;
}

static bool set_server(Site *site, const char *address, GError **error)
{
    g_autoptr(Url) url = url_parse(address, error);
    if (!url)
        return false;
    if (!g_str_has_prefix(url->scheme, "http") || url->has_login)
        return fail(error, ERROR_INVALID, "the address must be a path, or an http, https or file URL with no login");
    /* Servers print that they listen on 0.0.0.0, but Chromium will not go there. */
    const char *host = g_str_equal(url->host, "0.0.0.0") ? "localhost" : url->host;
    site->scheme_and_host = g_strdup_printf(strchr(host, ':') ? "%s://[%s]" : "%s://%s", url->scheme, host);
    site->port = url->port;
    site->local = url_host_is_loopback(host) || g_str_has_suffix(host, ".localhost");
    return true;
}

/* Fills in what the address gives and the site still lacks: a path gives no server. */
static bool apply_address(Site *site, const char *typed, GError **error)
{
    if (strlen(typed) > MAX_URL_BYTES)
        return fail(error, ERROR_TOO_LARGE, "the address is over %d bytes", MAX_URL_BYTES);
    bool bare_host = g_regex_match_simple("^(localhost|[\\w.-]+:\\d+)([/?#]|$)", typed, 0, 0);
    g_autofree char *address = g_strconcat(bare_host ? "http://" : "", typed, NULL);
    const char *path = address;
    if (g_regex_match_simple("^[a-zA-Z][\\w+.-]*://", address, 0, 0)) {
        path = strstr(address, "://") + strlen("://");
        path += strcspn(path, "/?#");
        g_autofree char *server = g_strndup(address, (size_t)(path - address));
        if (!site->scheme_and_host && g_str_equal(server, "file://"))
            site->scheme_and_host = g_steal_pointer(&server);
        else if (!site->scheme_and_host && !set_server(site, server, error))
            return false;
    }
    if (!site->path && *address)
        site->path = g_strconcat(*path == '/' ? "" : "/", path, NULL);
    return true;
}

static json_t *ask_workspace(Repos *repos, Context *context, const char *op, json_t *args, GError **error)
{
    return workspace_call(repos->workspaces, context->workspace, op, args, NULL, NULL,
                          wait_within(context->wait, CALL_S), error);
}

static int first_port(const json_t *reply, const char *key)
{
    json_int_t port = json_integer_value(json_array_get(json_object_get(reply, key), 0));
    return port > 0 && port <= UINT16_MAX ? (int)port : 0;
}

/* {"pages", "others"}: the ports that answer HTTP. If a port is `wanted`, just that one, provided that it listens. */
static json_t *find_servers(Repos *repos, Context *context, int wanted, GError **error)
{
    json_auto_t *listening = ask_workspace(repos, context, "guest.ports", NULL, error);
    if (!listening)
        return NULL;
    const json_t *ports = json_object_get(listening, "ports");
    if (!wanted && json_array_size(ports) > 0)
        return ask_workspace(repos, context, "browser.probe", listening, error);
    for (size_t i = 0; i < json_array_size(ports); i++)
        if (json_integer_value(json_array_get(ports, i)) == wanted)
            return json_pack("{s[i]}", "pages", wanted);
    return json_object();
}

static bool has_running_job(Repos *repos, Context *context)
{
    g_autoptr(GPtrArray) jobs =
        guest_jobs(repos->workspaces, context->workspace, wait_within(context->wait, CALL_S), NULL);
    for (size_t i = 0; jobs && i < jobs->len; i++)
        if (((const GuestJob *)jobs->pdata[i])->running)
            return true;
    return false;
}

static bool fail_no_server(int wanted, int dev_port, GError **error)
{
    if (dev_port)
        return fail(error, ERROR_NOT_FOUND,
                    "nothing listens on port %d; the dev server is on port %d" NEXT_STEP
                    "Use that port, or give only the path.",
                    wanted, dev_port);
    g_autofree char *where = wanted ? g_strdup_printf("on port %d", wanted) : g_strdup("in the workspace");
    return fail(error, ERROR_NOT_FOUND,
                "no web server listens %s, and the repository has no dev command" NEXT_STEP
                "Start a server in the background, or add an executable .thimble/dev.",
                where);
}

/* A job that was started a moment ago may be a server on its way up. */
static bool await_server(Repos *repos, Context *context, Site *site, int dev_port, GError **error)
{
    for (Wait deadline = wait_within(context->wait, dev_port ? DEV_PORT_S : JOB_START_S);;) {
        json_auto_t *servers = find_servers(repos, context, site->port, error);
        if (!servers)
            return false;
        int port = first_port(servers, "pages") ? first_port(servers, "pages") : first_port(servers, "others");
        if (port) {
            site->port = port;
            return true;
        }
        if (wait_remaining_ms(deadline) == 0 || !has_running_job(repos, context))
            return fail_no_server(site->port, dev_port, error);
        if (!wait_sleep(POLL_S, context->wait, error))
            return false;
    }
}

static bool find_or_start_server(Repos *repos, Context *context, const Checkout *checkout, Site *site, GError **error)
{
    json_auto_t *servers = find_servers(repos, context, site->port, error);
    if (!servers)
        return false;
    if (json_array_size(json_object_get(servers, "pages")) == 1 && first_port(servers, "pages")) {
        site->port = first_port(servers, "pages");
        return true;
    }
    /* There is none, or there are several, of which the dev server is the one meant. */
    g_auto(DevServer) dev = {0};
    g_autoptr(GError) cause = NULL;
    if (!dev_server_start(repos, context, checkout, &dev, &cause))
        return error_is(cause, ERROR_NOT_CONFIGURED) ? await_server(repos, context, site, 0, error)
                                                     : fail_take(error, &cause);
    if (!dev.was_running)
        context_notice(context, "Started the dev server on port %d.", dev.port);
    if (site->port)
        return await_server(repos, context, site, dev.port, error);
    site->port = dev.port;
    return true;
}

Site *site_open(Repos *repos, Context *context, const Checkout *checkout, const char *url, GError **error)
{
    json_auto_t *recipe = read_recipe(repos, context, checkout, error);
    g_autoptr(Site) site = g_new0(Site, 1);
    if (!recipe || !apply_address(site, url, error))
        return NULL;
    if (!apply_address(site, json_get_text(recipe, "url", "/"), error))
        return or_null(fail_prefix(error, RECIPE));
    if (!site->path)
        site->path = g_strdup("/");
    site->directory = g_strdup(checkout->directory);
    site->stubs = json_incref(json_object_get(recipe, "stubs"));
    site->local |= !site->scheme_and_host;
    if (!site->local)
        return g_steal_pointer(&site);
    site->sign_in = json_incref(json_object_get(recipe, "sign_in"));
    bool ready = fill_in_variables(json_object_get(site->sign_in, "steps"), checkout, error) &&
                 find_or_start_server(repos, context, checkout, site, error);
    if (!site->scheme_and_host) {
        g_autofree char *host = dev_server_host(repos, context, site->port);
        site->scheme_and_host = g_strconcat("http://", host, NULL);
    }
    return ready ? g_steal_pointer(&site) : NULL;
}

void site_free(Site *site)
{
    if (!site)
        return;
    g_free(site->scheme_and_host);
    g_free(site->path);
    json_decref(site->sign_in);
    json_decref(site->stubs);
    g_free(site->directory);
    g_free(site);
}

static json_t *url_of(const Site *site, int port, const char *path)
{
    return port ? json_sprintf("%s:%d%s", site->scheme_and_host, port, path)
                : json_sprintf("%s%s", site->scheme_and_host, path);
}

static json_t *request_with(const json_t *options, const char *directory)
{
    static const char *const passed_on[] = {"device", "dark",       "language", "timezone", "full_page", "selector",
                                            "steps",  "signed_out", "look",     "script",   "stubs"};
    json_t *request = json_pack("{ss*}", "directory", directory);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        const json_t *value = json_object_get(options, passed_on[i]);
        if (value && !json_is_null(value))
            json_object_set_new(request, passed_on[i], json_deep_copy(value));
    }
    return request;
}

json_t *site_request_open_page(const Checkout *checkout, const json_t *options)
{
    json_t *request = request_with(options, checkout->directory);
    json_object_set_new(request, "continue", json_true());
    return request;
}

json_t *site_request(const Site *site, const json_t *options, int port)
{
    json_t *request = request_with(options, site->directory);
    json_object_set_new(request, "url", url_of(site, port, site->path));
    /* The first stub that matches answers, so the call's own come first. */
    if (site->stubs && json_array_extend(json_object_get(request, "stubs"), site->stubs) < 0)
        json_object_set(request, "stubs", site->stubs);
    if (site->sign_in)
        json_object_set_new(request, "sign_in",
                            json_pack("{so sO}", "url", url_of(site, port, json_get_text(site->sign_in, "url", "/")),
                                      "steps", json_object_get(site->sign_in, "steps")));
    return request;
}
