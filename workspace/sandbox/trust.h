/* Whom a workspace trusts: the machine's certificate authorities, and the gateway's own. */
#pragma once
#include "workspace/sandbox/kit.h"

/* The path outside of the machine's own bundle, or NULL if it has none. */
const char *trust_machine_bundle(const SandboxSpec *spec);

/* The path outside of a bundle of both. It is made once for each version of the machine's. For the main thread. */
char *trust_bundle(const SandboxKit *kit, const SandboxSpec *spec, GError **error);
