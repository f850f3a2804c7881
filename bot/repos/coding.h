/* The coding tier: its status, the admin's switches, and gathering the facts from which the policy admits work to it.
 */
#pragma once
#include "bot/policy/policy.h"
#include "bot/repos/repos.h"

/* A host that cannot be asked is a fact too. Fails only if the store does. */
G_GNUC_WARN_UNUSED_RESULT
bool coding_gather(Repos *repos, CodingFacts *facts, Wait wait, GError **error);

/* Fails, with the reason and the next step, unless the status is On. */
bool coding_check_on(Repos *repos, Wait wait, GError **error);

/* Everything that a thread's call needs before it may touch a workspace. Reserves the month's session. */
G_GNUC_WARN_UNUSED_RESULT
bool coding_admit(Repos *repos, const Context *context, GError **error);

/* The same, but reserves nothing. */
G_GNUC_WARN_UNUSED_RESULT
bool coding_preview(Repos *repos, const Context *context, GError **error);

/* Fails if the workspace's agent is paused, or if it holds a repository that is no longer granted, at all or in its
 * thread. */
G_GNUC_WARN_UNUSED_RESULT
bool coding_may_keep(Repos *repos, const WorkspaceRef *workspace, GError **error);

/* For the API: SandboxProbe's members, and {"supported", "landlock_problem", "status": the label, "code", "next",
 * "installed", "requested", "enabled", "usable_grant"}. `fresh` probes the machine again. It changes nothing. */
json_t *coding_describe(Repos *repos, bool fresh, Wait wait, GError **error);

bool coding_request(Repos *repos, Wait wait, GError **error);
bool coding_cancel(Repos *repos, GError **error);
bool coding_enable(Repos *repos, bool confirmed_ready, Wait wait, GError **error);
bool coding_disable(Repos *repos, GError **error);

/* For before and after an install, and before a removal. Clears a request that an install has answered, and an On
 * that has outlived its installation, so that a new one starts off. */
bool coding_clear_spent_switches(Repos *repos, Wait wait, GError **error);
