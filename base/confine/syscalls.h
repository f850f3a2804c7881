/* The seccomp half of confine_self. */
#pragma once
#include "base/confine/confine.h"

bool confine_system_calls(unsigned abilities, GError **error);
