/* A member's work for one session: a fresh local host, a request to join, and the session that follows. */
#pragma once
#include "workspace/cluster/bus.h"
#include "workspace/cluster/member.h"

/* Returns, with the cause, once the session is over and every sandbox has ended. `machine` tells this machine from
 * another that uses the same name. */
void membership_run(const MemberSpec *spec, Bus *bus, const char *machine, Cancel *stop, GError **cause);
