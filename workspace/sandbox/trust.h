/* Whom a workspace trusts: the machine's certificate authorities, and the gateway's own. */
#pragma once
#include "workspace/sandbox/kit.h"

#define SYSTEM_CA_BUNDLE "/etc/ssl/certs/ca-certificates.crt"

/* The path outside of the machine's own bundle, or NULL if it has none. */
const char *trust_machine_bundle(const SandboxSpec *spec);

/* The path outside of a bundle of both. It is made once for each version of the machine's. For the main thread. */
char *trust_bundle(const SandboxKit *kit, const SandboxSpec *spec, GError **error);

/* The path outside of the same bundle as a Java key store, which is made with it. */
char *trust_java_store(const char *bundle);
