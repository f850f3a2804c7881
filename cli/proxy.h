/* The variables for a company's proxy and authority, which libcurl and libgit2 read from the process itself. */
#pragma once
#include <jansson.h>

/* Sets those of an env file that the process lacks, and has the proxy's password masked. `file` may be NULL. Call it
 * before any thread starts. */
void proxy_adopt_variables(const json_t *file);
