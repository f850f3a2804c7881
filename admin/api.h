/* The admin API: a table of named routes, each saying who may call it. */
#pragma once
#include "admin/service.h"
#include "base/rpc.h"
#include "bot/config/write.h"
#include "bot/conversation/thread.h"

typedef struct {
    Service *service;
    Bot *bot;
    const char *actor;
    json_t *args;
    RpcRequest *request;
    Wait wait;
    RulesWrite write; /* for a change to the rules: from the route, its subject and the arguments that name versions */
} ApiCall;

typedef enum {
    FOR_NOBODY,
    FOR_ANYONE,
    FOR_SIGNED_IN,
    FOR_ADMINS,  /* whoever holds admin.configure */
    FOR_MACHINE, /* the control socket only */
} Callers;

typedef struct {
    const char *name;
    Callers callers;
    /* Set for a route that changes something: the arguments, separated by spaces, that the history shows. */
    const char *recorded;
    json_t *(*run)(ApiCall *call, GError **error);
    RulesEdit edit; /* instead of `run`: a change to the rules */
    bool previews;  /* `run` changes nothing if `preview` is true, as when it begins with api_change_rules */
} ApiRoute;

/* Each ends with a row whose name is NULL. */
extern const ApiRoute session_routes[], rules_routes[], network_routes[], version_routes[], agent_routes[],
    connection_routes[], sandbox_routes[], spare_routes[], host_routes[], verify_routes[], doctor_routes[],
    thread_routes[], history_routes[], skill_routes[], backup_routes[], name_routes[];

/* For the control socket, as the operator. */
json_t *api_call_from_machine(Service *service, RpcRequest *request, GError **error);

/* For the page. `person` is NULL if nobody is signed in. */
json_t *api_call(Service *service, const char *person, RpcRequest *request, GError **error);

/* Where the page may send the manifest of a GitHub App that is being created, or NULL if none is. */
Url *api_github_form_target(const Bot *bot);

bool api_may_configure(const ApiCall *call);

/* The `limit` argument, within bounds. */
int64_t api_page_size(const ApiCall *call);

/* The thread that the `thread` argument names, by number or by address. Members find only their own. */
Thread *api_find_thread(ApiCall *call, GError **error);

/* Whether api_change_rules would succeed, for a route that has something to do first. */
bool api_try_rules(ApiCall *call, RulesEdit edit, const void *data, GError **error);

/* Applies an edit to the rules as the caller. {"version"}
 * For a preview, both of these fail with no error, and the route need only return. */
json_t *api_change_rules(ApiCall *call, RulesEdit edit, const void *data, GError **error);
