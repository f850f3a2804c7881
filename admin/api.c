#include "admin/api.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/rules/access.h"
#include "bot/store/history.h"

enum { MAX_SUMMARY = 300 };

static const ApiRoute *const tables[] = {rules_routes, sandbox_routes, thread_routes};

static const ApiRoute *find_route(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const ApiRoute *route = tables[i]; route->name; route++)
            if (g_str_equal(route->name, name) && route->permission)
                return route;
    return or_null(fail(error, ERROR_NOT_FOUND, "no route is named '%.64s'", name));
}

static char *subject_of(const ApiRoute *route, const json_t *args)
{
    g_autoptr(GString) subject = g_string_new(NULL);
    g_auto(GStrv) names = g_strsplit(route->recorded ? route->recorded : "", " ", -1);
    for (char **name = names; *name; name++) {
        const json_t *value = json_object_get(args, *name);
        g_autofree char *formatted = json_is_true(value) ? g_strdup(*name) : json_format(value);
        if (value && !json_is_null(value) && !json_is_false(value))
            g_string_append_printf(subject, " %s", json_is_string(value) ? json_string_value(value) : formatted);
    }
    return text_one_line(subject->str, MAX_SUMMARY);
}

json_t *api_change_rules(ApiCall *call, RulesEdit edit, const void *data, GError **error)
{
    if (!rules_change(call->bot, call->actor, call->summary, edit, data, error))
        return NULL;
    return json_pack("{s:I}", "version", (json_int_t)rules_version(call->bot));
}

json_t *api_call(Service *service, const char *actor, RpcRequest *request, GError **error)
{
    const ApiRoute *route = find_route(request->op, error);
    if (!route)
        return NULL;
    g_autofree char *subject = subject_of(route, request->args);
    g_autofree char *summary = g_strchomp(g_strconcat(route->name, " ", subject, NULL));
    ApiCall call = {service, &service->bot, actor, request->args, request, request->wait, summary};

    g_autoptr(GError) refusal = NULL;
    json_t *result = NULL;
    if (access_check(call.bot, actor, route->permission, &refusal))
        result = route->edit ? api_change_rules(&call, route->edit, call.args, &refusal) : route->run(&call, &refusal);
    if (route->recorded || error_is(refusal, ERROR_PERMISSION_DENIED))
        history_record(call.bot,
                       &(HistoryEntry){.actor = actor, .action = route->name, .subject = subject, .refusal = refusal});
    return result ? result : or_null(fail_take(error, &refusal));
}
