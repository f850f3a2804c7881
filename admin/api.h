/* The admin API: a table of named routes, each saying who may call it. */
#pragma once
#include "admin/service.h"
#include "base/rpc.h"
#include "bot/config/config.h"
#include "bot/conversation/thread.h"

typedef struct {
    Service *service;
    Bot *bot;
    const char *actor;
    json_t *args;
    RpcRequest *request;
    Wait wait;
    const char *summary; /* the route and its subject, for a version of the rules */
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
} ApiRoute;

/* Each ends with a row whose name is NULL. */
extern const ApiRoute session_routes[], rules_routes[], network_routes[], version_routes[], agent_routes[],
    connection_routes[], sandbox_routes[], spare_routes[], host_routes[], verify_routes[], doctor_routes[],
    thread_routes[], history_routes[], skill_routes[], backup_routes[], name_routes[];

/* For the control socket, as the operator. */
json_t *api_call_from_machine(Service *service, RpcRequest *request, GError **error);

/* For the page. `person` is NULL if nobody is signed in. */
json_t *api_call(Service *service, const char *person, RpcRequest *request, GError **error);

bool api_may_configure(const ApiCall *call);

/* The `limit` argument, within bounds. */
int64_t api_page_size(const ApiCall *call);

/* The thread that the `thread` argument names, by number or by address. Members find only their own. */
Thread *api_find_thread(ApiCall *call, GError **error);

/* Applies an edit to the rules as the caller. {"version"} */
json_t *api_change_rules(ApiCall *call, RulesEdit edit, const void *data, GError **error);
