/* The guest's operations, each an RpcHandler. docs/reference/protocols.md describes them. */
#pragma once
#include "base/rpc.h"

/* commands.c */
json_t *op_run(void *data, RpcRequest *request, GError **error);
json_t *op_jobs(void *data, RpcRequest *request, GError **error);
json_t *op_activity(void *data, RpcRequest *request, GError **error);
json_t *op_job(void *data, RpcRequest *request, GError **error);
json_t *op_processes(void *data, RpcRequest *request, GError **error);
json_t *op_ports(void *data, RpcRequest *request, GError **error);
json_t *op_servers(void *data, RpcRequest *request, GError **error);

/* files.c */
json_t *op_read(void *data, RpcRequest *request, GError **error);
json_t *op_stage(void *data, RpcRequest *request, GError **error);
json_t *op_write(void *data, RpcRequest *request, GError **error);
json_t *op_respell(void *data, RpcRequest *request, GError **error);
json_t *op_missing(void *data, RpcRequest *request, GError **error);

/* stdio.c */
json_t *op_stdio_start(void *data, RpcRequest *request, GError **error);
json_t *op_stdio_send(void *data, RpcRequest *request, GError **error);
json_t *op_stdio_receive(void *data, RpcRequest *request, GError **error);
json_t *op_stdio_stop(void *data, RpcRequest *request, GError **error);
