/* The files that a workspace sees. */
#pragma once
#include "workspace/sandbox/kit.h"

/* Adds bubblewrap's options for them. No process may be running on the disk. */
bool sandbox_add_mounts(GStrvBuilder *arguments, const SandboxKit *kit, const SandboxSpec *spec, GError **error);
