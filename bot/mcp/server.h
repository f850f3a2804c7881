/* How to reach an MCP server. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

/* Everything in it is borrowed. A server whose description changes is connected to anew. */
typedef struct {
    const char *name;
    const char *url; /* of a server that speaks Streamable HTTP; otherwise NULL */
    const char
        *token; /* optional: a bearer token. Without one, the client uses the server's sign-in if there is one. */

    const char *command; /* of a stdio server, for bash in a sandbox of its own; otherwise NULL */
    const char *agent;   /* whose package lanes and registries that sandbox has; NULL is only what all agents have */
    const json_t *hosts; /* optional: what else it may reach, in the form of the rules' "hosts" */
    const json_t *variables; /* optional: {NAME: VALUE}; the values are secret */
    const json_t *files;     /* optional: {NAME: TEXT}, written to the folder in which the command runs */
} McpServer;

typedef bool (*McpServerTest)(void *data, const McpServer *server);
