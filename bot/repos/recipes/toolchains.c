#include "bot/repos/recipes/toolchains.h"

#include "bot/repos/recipes/pins.h"

void toolchains_free(Toolchains *toolchains)
{
    if (!toolchains)
        return;
    g_ptr_array_unref(toolchains->chosen);
    g_clear_error(&toolchains->packages_problem);
    g_free(toolchains);
}

bool toolchains_supply(Repos *repos, Context *context, Checkout *checkout, const ToolchainNeeds *needs, GError **error)
{
    toolchains_free(checkout->toolchains);
    checkout->toolchains = g_new0(Toolchains, 1);
    checkout->toolchains->chosen = g_ptr_array_new();
    return pins_apply(repos, context, checkout, needs->announce, error);
}
