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

/* The types that an argument may have, and whether it must be given. */
enum {
    ARG_TEXT = 1 << 0,
    ARG_NUMBER = 1 << 1, /* a whole one */
    ARG_SWITCH = 1 << 2,
    ARG_OBJECT = 1 << 3,
    ARG_TEXTS = 1 << 4,
    ARG_OBJECTS = 1 << 5,
    ARG_REQUIRED = 1 << 6,
};

typedef struct {
    const char *name;
    unsigned type; /* ARG_ bits */
    const char *help;
} ApiArgument;

#define ARGUMENTS(...) ((const ApiArgument[]){__VA_ARGS__, {0}})
/* clang-format off */
#define LIMIT_ARGUMENT {"limit", ARG_NUMBER, "the most rows in a list: 200 by default, and up to 5,000"}
#define REPO_ARGUMENT {"repo", ARG_TEXT | ARG_REQUIRED, "the repository, as `OWNER/NAME`"}
#define THREAD_ARGUMENT {"thread", ARG_TEXT | ARG_NUMBER | ARG_REQUIRED, "the thread's number or name"}
/* clang-format on */

typedef struct {
    const char *name;
    Callers callers;
    /* Set for a route that changes something: the arguments, separated by spaces, that the history shows. */
    const char *recorded;
    json_t *(*run)(ApiCall *call, GError **error);
    RulesEdit edit; /* instead of `run`: a change to the rules */
    bool previews;  /* `run` changes nothing if `preview` is true, as when it begins with api_change_rules */

    /* Only for the reference, which `./run reference` writes. */
    bool takes_bytes, gives_bytes; /* instead of JSON */
    const char *about;
    const char *gives;            /* the reply; an `edit` needs none */
    const ApiArgument *arguments; /* without `preview`, `base_version` and `if_version` */
} ApiRoute;

/* Each ends with a row whose name is NULL. */
extern const ApiRoute session_routes[], rules_routes[], network_routes[], version_routes[], agent_routes[],
    connection_routes[], sandbox_routes[], spare_routes[], mention_routes[], host_routes[], verify_routes[],
    doctor_routes[], thread_routes[], history_routes[], skill_routes[], memory_routes[], backup_routes[], name_routes[],
    mcp_routes[], mcp_login_routes[], automation_routes[];

/* Every ApiRoute. The rows are borrowed. */
GPtrArray *api_routes(void);

/* "anyone", "signed_in", "admins" or "machine". */
const char *api_callers_name(Callers callers);

/* For the control socket, as the operator. */
json_t *api_call_from_machine(Service *service, RpcRequest *request, GError **error);

/* For the page. `person` is NULL if nobody is signed in. */
json_t *api_call(Service *service, const char *person, RpcRequest *request, GError **error);

/* Where the page may send the manifest of a GitHub App that is being created, or NULL if none is. */
Url *api_github_form_target(const Bot *bot);

/* Where a browser ends when it has signed in to an MCP server. It has no session, so the state in its address is the
 * proof that an admin began this. {"name", "problem"} */
#define MCP_REDIRECT_PATH "/mcp/callback"
json_t *api_finish_mcp_login(Bot *bot, const char *actor, const char *address, Wait wait, GError **error);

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
