/* The coding tier's status, and the admin's switches. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/repos/repos.h"

/* In the order in which they are tried. */
typedef enum {
    CODING_UNSUPPORTED,
    CODING_REDEPLOY_REQUIRED,
    CODING_NOT_INSTALLED,
    CODING_SETUP_REQUIRED,
    CODING_ON,
    CODING_OFF,
} CodingStatus;

typedef struct {
    bool supported, installed, requested, enabled, usable_grant;
} CodingFacts;

CodingStatus coding_status_of(CodingFacts facts);

/* What workspaces_probe gives, and {"status": the label, "code", "next", "installed", "requested", "enabled",
 * "usable_grant"}. `fresh` probes the machine again. */
json_t *coding_describe(Repos *repos, bool fresh, Wait wait, GError **error);

/* Fails, with the reason and the next step, unless the status is On. */
bool coding_check_on(Repos *repos, Wait wait, GError **error);

bool coding_request(Repos *repos, Wait wait, GError **error);
bool coding_cancel(Repos *repos, GError **error);
bool coding_enable(Repos *repos, bool confirmed_ready, Wait wait, GError **error);
bool coding_disable(Repos *repos, GError **error);
