/* The doctor's checks of the forge and of each grant. Both ask afresh, with new tokens. */
#pragma once
#include "admin/api.h"

char *doctor_check_forge(ApiCall *call, Wait wait, GError **error);
char *doctor_check_grants(ApiCall *call, Wait wait, GError **error);
