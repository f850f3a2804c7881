/* A running gateway, as the host sees it. */
#pragma once
#include "workspace/sandbox/kit.h"

typedef struct GatewayProcess GatewayProcess;

/* `*launcher_socket` becomes the socket on which the launcher is to hand over the listeners. */
GatewayProcess *gateway_process_start(const SandboxKit *kit, const SandboxSpec *spec, int *launcher_socket,
                                      GError **error);

/* For any thread. */
json_t *gateway_process_call(GatewayProcess *gateway, const char *op, json_t *args, GError **error);

/* Kills and reaps it. Accepts NULL. */
void gateway_process_free(GatewayProcess *gateway);
