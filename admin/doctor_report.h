/* What a bug report needs. */
#pragma once
#include "admin/api.h"

/* `checks` are the doctor's results. */
json_t *doctor_report(const Bot *bot, json_t *checks, GError **error);
