/* The lanes that package clients download through. No registry's address is here: they are learnt from the clients. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *lane, *program;

    /* The rest is for the installer, and optional. */
    const char *toolchain;    /* on the row that speaks for its lane: the recorded tool without which it is left out */
    const char *ask_registry; /* on the machine: prints the registry's URL, or nothing for the client's own default */
    const char *config_file;  /* under the home folder: where a workspace's client is told of its lane's registry */
    const char *config_template; /* with @URL@ and @HOST@ */
    const char *config_if_plain; /* follows it for a registry without TLS */
    const char *download;        /* in an empty folder of a workspace: fetches one small package, without retrying */
} LaneClient;

extern const LaneClient lane_clients[];
extern const size_t lane_client_count;

/* NULL-terminated. */
extern const char *const lane_names[];

bool lane_exists(const char *name);
