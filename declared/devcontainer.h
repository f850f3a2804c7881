/* devcontainer.json. Its initializeCommand is meant for the host, and is never read. */
#pragma once
#include "declared/reader.h"

/* Adds its commands, variables and services, and its toolchains as hints. */
void devcontainer_read(Reader *reader);
