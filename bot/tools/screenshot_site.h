/* Which page a screenshot is of: the repository's screenshot recipe, and the server that it finds or starts. */
#pragma once
#include "bot/repos/recipes/recipes.h"
#include "bot/tools/tool.h"

typedef struct {
    char *scheme_and_host; /* "http://localhost"; "file://" for a file */
    int port;              /* 0 for a file */
    bool local;            /* a server in the workspace */
    char *path;            /* with the query and the fragment */
    json_t *sign_in;       /* the recipe's {"url": a path, "steps"}, or NULL */
} Site;

/* Reads the call's `url` and the recipe, and returns once a server listens, starting the dev server if need be. */
Site *site_open(ToolCall *call, const Checkout *checkout, GError **error);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* The arguments of browser.shoot for this call, with the page served from `port`. */
json_t *site_request(const Site *site, const ToolCall *call, int port);
