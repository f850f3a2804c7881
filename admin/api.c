#include "admin/api.h"

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "bot/config/grants.h"
#include "bot/policy/authorize.h"
#include "bot/store/history.h"

enum { MAX_SUMMARY = 300, DEFAULT_PAGE = 200, MAX_PAGE = 5000 };

static json_t *list_routes(ApiCall *call, GError **error);
static const ApiRoute own_routes[] = {{"api.routes", FOR_SIGNED_IN, .run = list_routes, .about = "List the routes",
                                       .gives = "an object that has, under each route's name, who may call it"},
                                      {0}};

static const ApiRoute *const tables[] = {
    own_routes,        session_routes, rules_routes,     network_routes,   version_routes, agent_routes,
    connection_routes, sandbox_routes, spare_routes,     mention_routes,   host_routes,    verify_routes,
    doctor_routes,     thread_routes,  history_routes,   skill_routes,     memory_routes,  backup_routes,
    name_routes,       mcp_routes,     mcp_login_routes, automation_routes};

GPtrArray *api_routes(void)
{
    GPtrArray *routes = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const ApiRoute *route = tables[i]; route->name; route++)
            g_ptr_array_add(routes, (void *)route);
    return routes;
}

const char *api_callers_name(Callers callers)
{
    static const char *const names[] = {"nobody", "anyone", "signed_in", "admins", "machine"};
    return names[callers];
}

static json_t *list_routes(ApiCall *call G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) routes = api_routes();
    json_t *all = json_object();
    for (unsigned i = 0; i < routes->len; i++) {
        const ApiRoute *route = routes->pdata[i];
        json_object_set_new(all, route->name, json_string(api_callers_name(route->callers)));
    }
    return all;
}

static const ApiRoute *find_route(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const ApiRoute *route = tables[i]; route->name; route++)
            if (g_str_equal(route->name, name))
                return route;
    return or_null(fail(error, ERROR_NOT_FOUND, "no route is named '%.64s'", name));
}

static void append_argument(GString *subject, const char *name, json_t *value)
{
    /* Of an object, the names alone: its values may be credentials. */
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        g_string_append_printf(subject, " %s", json_object_iter_key(member));
    for (size_t i = 0; i < json_array_size(value); i++)
        append_argument(subject, name, json_array_get(value, i));
    if (!value || json_is_null(value) || json_is_false(value) || json_is_object(value) || json_array_size(value) > 0)
        return;
    g_autofree char *formatted = json_is_true(value) ? g_strdup(name) : json_format(value);
    g_string_append_printf(subject, " %s", json_string_value(value) ?: formatted);
}

static char *subject_of(Config *config, const ApiRoute *route, const json_t *args)
{
    g_autoptr(GString) subject = g_string_new(NULL);
    g_auto(GStrv) names = g_strsplit(route->recorded ? route->recorded : "", " ", -1);
    for (char **name = names; *name; name++)
        append_argument(subject, *name, json_object_get(args, *name));
    /* A recipe's command may repeat a variable's value. */
    g_autoptr(Rules) rules = rules_get(config);
    g_autofree char *repo =
        json_get_text(args, "command", NULL) ? grant_parse_name(json_get_text(args, "repo", ""), NULL) : NULL;
    const RepoRules *known = repo ? g_tree_lookup(rules->repos_by_name, repo) : NULL;
    g_autofree char *masked = mask_variables(known ? known->variables : NULL, subject->str);
    return text_one_line(masked, MAX_SUMMARY);
}

bool api_try_rules(ApiCall *call, RulesEdit edit, const void *data, GError **error)
{
    json_auto_t *unused = NULL;
    RulesWrite trial = call->write;
    trial.preview = trial.preview ?: &unused;
    return rules_write(call->bot->config, &trial, edit, data, error) && !call->write.preview;
}

json_t *api_change_rules(ApiCall *call, RulesEdit edit, const void *data, GError **error)
{
    if (!rules_write(call->bot->config, &call->write, edit, data, error) || call->write.preview)
        return NULL;
    return json_pack("{s:I}", "version", (json_int_t)rules_version(call->bot->config));
}

/* A safeguard that was mistyped must not be taken for none. */
static bool read_safeguards(ApiCall *call, const ApiRoute *route, json_t **preview, GError **error)
{
    json_int_t base = 0, only = 0;
    int previews = false;
    if (json_unpack(call->args, "{s?I, s?I, s?b}", "base_version", &base, "if_version", &only, "preview", &previews))
        return fail(error, ERROR_INVALID,
                    "base_version and if_version must be whole numbers, and preview true or false");
    if (previews && !route->edit && !route->previews)
        return fail(error, ERROR_INVALID, "%s has no preview", route->name);
    call->write.base_version = base;
    call->write.if_version = only;
    call->write.preview = previews ? preview : NULL;
    return true;
}

bool api_may_configure(const ApiCall *call)
{
    return authorize(call->bot->config, NULL, ACTION_CONFIGURE, .principal = call->actor);
}

int64_t api_page_size(const ApiCall *call)
{
    int64_t limit = json_get_int(call->args, "limit", DEFAULT_PAGE);
    return CLAMP(limit, 1, MAX_PAGE);
}

static bool admit(const ApiCall *call, Callers callers, bool from_machine, GError **error)
{
    if (callers == FOR_ANYONE)
        return true;
    if (!call->actor)
        return fail(error, ERROR_NOT_SIGNED_IN, "you are not signed in");
    if (callers == FOR_ADMINS)
        return authorize(call->bot->config, error, ACTION_CONFIGURE, .principal = call->actor);
    if (callers == FOR_SIGNED_IN || (callers == FOR_MACHINE && from_machine))
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "this can be done on the machine only" NEXT_STEP "Use the `thimble` command there.");
}

static json_t *dispatch(Service *service, const char *actor, bool from_machine, RpcRequest *request, GError **error)
{
    const ApiRoute *route = find_route(request->op, error);
    if (!route)
        return NULL;
    g_autofree char *subject = subject_of(service->bot->config, route, request->args);
    g_autofree char *summary = g_strchomp(g_strconcat(route->name, " ", subject, NULL));
    ApiCall call = {service, service->bot, actor, request->args, request, request->wait, {actor, .summary = summary}};

    g_autoptr(GError) refusal = NULL;
    json_t *result = NULL, *preview = NULL;
    store_limit_reads(&call.wait);
    if (admit(&call, route->callers, from_machine, &refusal) && read_safeguards(&call, route, &preview, &refusal))
        result = route->edit ? api_change_rules(&call, route->edit, call.args, &refusal) : route->run(&call, &refusal);
    store_limit_reads(NULL);
    if (call.write.preview && !refusal)
        return result ?: preview;
    /* Not for strangers, who could fill the disk with it. */
    if (actor && (route->recorded || error_is(refusal, ERROR_PERMISSION_DENIED)))
        history_record(call.bot->store,
                       &(HistoryEntry){.actor = actor, .action = route->name, .subject = subject, .refusal = refusal});
    return result ? result : or_null(fail_take(error, &refusal));
}

json_t *api_call_from_machine(Service *service, RpcRequest *request, GError **error)
{
    return dispatch(service, OPERATOR, true, request, error);
}

json_t *api_call(Service *service, const char *person, RpcRequest *request, GError **error)
{
    return dispatch(service, person, false, request, error);
}
