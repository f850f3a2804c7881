/* The variables and the PATH that make the plain command the project's own. Pure. */
#pragma once
#include "bot/repos/recipes/choices.h"

typedef struct {
    const GPtrArray *choices;           /* matched, and fetched where need be */
    const char *checkout;               /* its folder */
    const char *const *python_projects; /* as in ToolchainNeeds */
    const char *venv;                   /* for a Python that is not the default one, or NULL */
    const char *system_packages;        /* the folder of those that were unpacked, or NULL */
} ToolchainPlan;

/* Sets them in `env`, and replaces its GUEST_PATH_FIRST. */
void toolchain_env_apply(const ToolchainPlan *plan, json_t *env);

/* The folder of the wish's programs, or NULL if it has none or PATH finds them anyway. */
char *choice_programs(const Choice *choice);
