/* The files that point a workspace's package clients at registries. They hold no credential. */
#pragma once
#include "workspace/lanes/registry.h"

/* {FILE under the home folder: TEXT} for every such file. The text is empty where a client keeps its own default. Of
 * two registries with the same lane and scope, the later one counts. */
json_t *client_settings(const GArray *registries);

/* The arguments of a guest.run that writes them. A file stays as it is while its text has not changed. */
json_t *client_settings_command(const GArray *registries);
