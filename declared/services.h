/* Databases, as workflows and compose files declare them. */
#pragma once
#include "declared/reader.h"

/* From a container's {image, env or environment, ports}, whose variables are filled in. `label` is its host name, and
 * with `by_label` it is reached there and not on a mapped port. NULL if the image is none that Thimble supplies. */
RecipeService *service_from_container(const char *label, json_t *container, bool by_label, Place place);

/* The port that a kind of service has by default. */
int service_usual_port(const char *kind);

/* Adds the named services of a compose file to `services`, or with no names all that are on by default. `files` are
 * merged in order; NULL finds the usual ones in `folder`. Returns the name of a service that was asked for and cannot
 * be supplied, or NULL. If `env` is given, it gets the variables by which the file's other services reach these. */
char *compose_add_services(Reader *reader, const char *folder, const char *const *files, const char *const *names,
                           GPtrArray *services, json_t *env);

/* Points the variables that name one of the services' hosts at loopback. */
void services_localize(const GPtrArray *services, json_t *env);

/* Whether a variable says where a service is, or is another setting that an application needs in order to start. */
bool variable_is_setting(const char *name);

/* Whether it would point commands away from the workspace's own toolchains, registries and home, or is no name. */
bool variable_is_workspaces_own(const char *name);
