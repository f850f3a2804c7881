/* Starts sandboxes on the main thread for the others, since a sandbox dies with the thread that started it. */
#pragma once
#include "workspace/sandbox/sandbox.h"

/* For the main thread: serves until spawner_stop. */
void spawner_run(SandboxKit *kit);
void spawner_stop(void);

Sandbox *spawner_start_sandbox(const SandboxSpec *spec, GError **error);
