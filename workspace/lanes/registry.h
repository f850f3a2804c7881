/* A package registry, and its login. Workspaces are told the address; only the gateway is given the login. */
#pragma once
#include "base/secret.h"
#include "workspace/lanes/lanes.h"
#include "workspace/protocol/message.h"

/* What workspaces see in the place of a token in the path. */
#define TOKEN_STAND_IN "thimble-token"

/* It borrows its text. */
typedef struct {
    const char *lane;
    const char *url;     /* holds no credential, and nothing that a settings file would have to escape */
    const char *scope;   /* NULL takes the place of the client's default registry; one with a scope stands beside it */
    const char *name;    /* set if an admin added it; NULL if it was learnt from a client */
    const char *agent;   /* NULL for every agent */
    const char *address; /* an IP address to use instead of looking the name up, or NULL */
    const char *login;   /* from registry_split, or NULL. It is in no record: the store keeps it encrypted */
} Registry;

static inline Registry *registry_at(const GArray *registries, guint index)
{
    return &g_array_index(registries, Registry, index);
}

/* Takes the credentials out of an address as a client or an admin gives it: a user and password, a query, a token in
 * the path. Returns what is left. `authorization` is a header's value, or NULL. Sets `*login` unless there is no
 * credential. No error repeats one. */
char *registry_split(const char *typed, const char *authorization, Secret **login, GError **error);

/* The value of an Authorization header. */
Secret *registry_basic(const char *user, const char *password);

/* Has each credential in a login masked from now on. */
void registry_register_login(const char *login);

/* Reads one line of what a lane's `ask` printed, as a record for registry_parse. */
json_t *registry_from_answer(const Lane *lane, const char *line, Secret **login, GError **error);

/* Parses and checks {"lane", "url", "scope"?, "agent"?, "address"?}. */
G_GNUC_WARN_UNUSED_RESULT bool registry_parse(const json_t *record, Registry *out, GError **error);

/* Appends the sound ones of an array of such records. */
void registries_add(GArray *registries, const json_t *records);

/* "host:port" */
char *registry_host(const Registry *registry);

/* These add to a gateway's list of hosts. A new entry is download-only. A tunnel stays one, and gets no login. */
void gateway_hosts_add(json_t *hosts, const char *host_and_port);
void gateway_hosts_add_registry(json_t *hosts, const Registry *registry);
