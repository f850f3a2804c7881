/* The variables by which an application finds its databases, and the services that they imply. */
#pragma once
#include "declared/reader.h"

typedef struct {
    GPtrArray *services; /* of RecipeService */
    const char *driver;  /* the kind of SQL server that the application has a driver for, or NULL */
    Place place;
} Connections;

/* Gives each address in `env`, as a URL or as variables such as DB_HOST and DB_USER, a service with that account, and
 * changes the variables where they must change to lead there. */
void connections_supply(const Connections *connections, json_t *env);

/* The first service of that kind, which is added if there is none. NULL if there are too many. */
const RecipeService *connections_ensure_service(const Connections *connections, const char *kind);

char *connection_url(const RecipeService *service);
