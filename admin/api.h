/* The admin API: a table of named routes, each with the permission that it needs. */
#pragma once
#include "admin/service.h"
#include "base/rpc.h"
#include "bot/rules/rules.h"

typedef struct {
    Service *service;
    Bot *bot;
    const char *actor;
    json_t *args;
    RpcRequest *request;
    Wait wait;
    const char *summary; /* the route and its subject, for a version of the rules */
} ApiCall;

typedef struct {
    const char *name;
    const char *permission; /* a row without one is refused */
    /* Set for a route that changes something: the arguments, separated by spaces, that the history shows. */
    const char *recorded;
    json_t *(*run)(ApiCall *call, GError **error);
    RulesEdit edit; /* instead of `run`: a change to the rules */
} ApiRoute;

/* Each ends with a row whose name is NULL. */
extern const ApiRoute rules_routes[], sandbox_routes[], thread_routes[];

json_t *api_call(Service *service, const char *actor, RpcRequest *request, GError **error);

/* Applies an edit to the rules as the caller. {"version"} */
json_t *api_change_rules(ApiCall *call, RulesEdit edit, const void *data, GError **error);
