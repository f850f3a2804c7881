/* Programs of ours that serve a family of operations, such as browser.*, over their descriptor 3. */
#pragma once
#include "base/rpc.h"

typedef struct Helper Helper;

/* The helper that serves the operation, or NULL. */
Helper *helper_for(const char *op);

/* Passes the request on, starting the helper if it has not started or has died. */
json_t *helper_call(Helper *helper, RpcRequest *request, GError **error);
