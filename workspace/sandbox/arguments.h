/* Bubblewrap's command line. It uses no option newer than version 0.8. */
#pragma once
#include "workspace/sandbox/kit.h"

/* Where the machine's certificate authorities appear inside. */
#define SANDBOX_CA_BUNDLE "/etc/ssl/ca-bundle.pem"

/* From bubblewrap's own path to the guest's. */
bool sandbox_add_arguments(GStrvBuilder *arguments, const SandboxKit *kit, const SandboxSpec *spec, GError **error);

/* The bundle's path outside, or NULL if the machine has none. */
const char *sandbox_ca_bundle(const SandboxSpec *spec);

#define ADD_ARGUMENTS(arguments, ...) g_strv_builder_add_many(arguments, __VA_ARGS__, NULL)
