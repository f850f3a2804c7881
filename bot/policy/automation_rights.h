/* Asking the policy about a schedule or an alert. */
#pragma once
#include "bot/config/automations.h"
#include "bot/policy/authorize.h"

/* Whether it could run but for a pause or a budget: its agent, channel, repositories and time zone are all there. */
G_GNUC_WARN_UNUSED_RESULT
bool automation_check(const Rules *rules, const Automation *automation, GError **error);

/* The same, for what a change from automation_change would make. */
G_GNUC_WARN_UNUSED_RESULT
bool automation_check_change(const Rules *rules, const json_t *change, GError **error);

/* Whether a run may start now. */
G_GNUC_WARN_UNUSED_RESULT
bool automation_check_run(Store *store, Config *config, const Automation *automation, GError **error);
