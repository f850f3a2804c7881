/* The coding tier's status, and the admin's switches. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/bot.h"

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
json_t *coding_describe(Bot *bot, bool fresh, Wait wait, GError **error);

/* Fails, with the reason and the next step, unless the status is On. */
bool coding_check_on(Bot *bot, Wait wait, GError **error);

bool coding_request(Bot *bot, Wait wait, GError **error);
bool coding_cancel(Bot *bot, GError **error);
bool coding_enable(Bot *bot, bool confirmed_ready, Wait wait, GError **error);
bool coding_disable(Bot *bot, GError **error);
