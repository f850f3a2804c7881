/* Starts a workspace's downloader whenever its gateway has a connection for it. The gateway cannot start a program. */
#pragma once
#include "workspace/sandbox/kit.h"

typedef struct DownloaderProcess DownloaderProcess;

/* `*gateway_socket` becomes the gateway's end of the socket between the two. */
DownloaderProcess *downloader_process_new(const SandboxKit *kit, const SandboxSpec *spec, int *gateway_socket,
                                          GError **error);

/* Kills and reaps it, if it is running. Accepts NULL. */
void downloader_process_free(DownloaderProcess *downloader);
