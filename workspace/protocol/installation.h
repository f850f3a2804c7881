/* The record that `thimble sandbox install` writes, STATE_INSTALL/install.json. */
#pragma once
#include "workspace/protocol/message.h"

/* All zero is the machine's /usr alone. It borrows from the JSON that it was parsed from. */
typedef struct {
    const char *image;            /* the root folder, or NULL for the machine's */
    json_t *binds;                /* [DIR], which appear in workspaces at their own paths */
    const char *browser;          /* or NULL */
    json_t *path;                 /* [DIR], put before the system's PATH */
    json_t *env;                  /* {NAME: VALUE}, which every command inherits */
    json_t *lanes;                /* {NAME: {"hosts": ["host:port"], "problem"?}} */
    json_t *registries;           /* [{"lane", "url", "scope"?}]; NULL in a record from version 0.1.0 */
    json_t *toolchains;           /* [{"tool", "version", "bin", "env"}] */
    const char *proxy, *no_proxy; /* or NULL */
    const char *ca_bundle;        /* or NULL */
    json_t *options;              /* what the operator asked for; NULL in a record from version 0.1.0 */
} Installation;

typedef struct {
    const char *tool, *version, *bin;
    json_t *env;
} Toolchain;

/* Also checks each lane and toolchain. */
G_GNUC_WARN_UNUSED_RESULT bool installation_parse(const json_t *record, Installation *out, GError **error);

/* One element of `toolchains`. */
G_GNUC_WARN_UNUSED_RESULT bool toolchain_parse(const json_t *json, Toolchain *out, GError **error);

/* Returns the record in `folder`, which `out` borrows from, or JSON null if there is none. A damaged one is
 * ERROR_NOT_CONFIGURED. */
json_t *installation_read(const char *folder, Installation *out, GError **error);
