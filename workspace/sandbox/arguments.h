/* Bubblewrap's command line. It uses no option newer than version 0.8. */
#pragma once
#include "workspace/sandbox/kit.h"

/* Where the bundle of trust.h appears inside. */
#define SANDBOX_CA_BUNDLE "/etc/ssl/ca-bundle.pem"
#define SANDBOX_JAVA_STORE "/etc/ssl/java-cacerts"

/* From bubblewrap's own path to the guest's. */
bool sandbox_add_arguments(GStrvBuilder *arguments, const SandboxKit *kit, const SandboxSpec *spec, GError **error);

#define ADD_ARGUMENTS(arguments, ...) g_strv_builder_add_many(arguments, __VA_ARGS__, NULL)
