/* Which page a screenshot is of: the repository's screenshot recipe, and the server that it finds or starts. */
#pragma once
#include "bot/repos/recipes/recipes.h"
#include "bot/repos/repos.h"

typedef struct {
    char *scheme_and_host; /* "http://localhost"; "file://" for a file */
    int port;              /* 0 for a file */
    bool local;            /* a server in the workspace */
    char *path;            /* with the query and the fragment */
    json_t *sign_in;       /* the recipe's {"url": a path, "steps"}, or NULL */
    json_t *stubs;         /* the recipe's, or NULL */
    char *directory;       /* the checkout's */
} Site;

/* `url` is a path, a whole address, or empty for the recipe's. Returns once a server listens, starting the dev server
 * if need be. */
Site *site_open(Repos *repos, Context *context, const Checkout *checkout, const char *url, GError **error);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* The arguments of browser.shoot for the page as served from `port`. `options` are the screenshot tool's arguments. */
json_t *site_request(const Site *site, const json_t *options, int port);

/* The same for the page that is open, which needs no site. */
json_t *site_request_open_page(const Checkout *checkout, const json_t *options);
