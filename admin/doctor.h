/* Live checks of everything that Thimble needs: `thimble doctor`, and the tests behind the set-up checklist. */
#pragma once
#include "admin/service.h"

/* The names of the checks that bear on this installation, in order. Free the array alone. */
GPtrArray *doctor_list(Service *service, Wait wait);

G_GNUC_WARN_UNUSED_RESULT bool doctor_check_name(const char *name, GError **error);

/* A DoctorCheck, whose data is the Service. It gives {"check", "title", "ok", "detail", "problem",
 * "untouched"}; the last is true if it fails only because nobody has begun to set this up. */
json_t *doctor_check(void *data, const char *name, bool silent, Cancel *cancel);

/* Slack's objects for the channels that the bot is in. */
json_t *doctor_list_channels(const Bot *bot, Wait wait, GError **error);

/* For a check of several things. The first problem gives the code, and each further one adds its reason and its fix. */
void doctor_add_problem(GError **all, const char *subject, const GError *problem);
