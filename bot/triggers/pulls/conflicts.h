/* Telling a thread that its pull request has come to conflict with its base. */
#pragma once
#include "bot/review/pulls/locked_pull.h"

/* Says it once, and again only after the pull request has merged cleanly in between. It must have been fetched. */
bool conflicts_report(const LockedPull *pull, GError **error);
