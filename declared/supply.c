/* Commands that would equip a runner, turned into what Thimble supplies in their place. */
#include "declared/plan.h"
#include "declared/services.h"

enum { MAX_PACKAGES = 100 };

static void add_packages(Plan *plan, char **words, Place place)
{
    bool installs = false;
    for (; *words && plan->packages->len < MAX_PACKAGES; words++) {
        g_autofree char *name = installs ? CAPTURE(*words, "\\A([a-z0-9][a-z0-9.+-]+)(?:[=:].*)?\\z") : NULL;
        installs |= g_str_equal(*words, "install");
        if (!name)
            continue;
        RecipePackage *package = g_new(RecipePackage, 1);
        *package = (RecipePackage){g_steal_pointer(&name), origin_of(place)};
        g_ptr_array_add(plan->packages, package);
    }
}

static void add_composed(Plan *plan, char **words, const char *folder, Place place)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (bool is_up = false; *words; words++) {
        if (words[1] && MATCHES(*words, "^(-f|--file)$"))
            g_ptr_array_add(files, *++words);
        else if (is_up && g_ascii_isalpha(**words))
            g_ptr_array_add(names, *words);
        is_up |= MATCHES(*words, "^(up|start)$");
    }
    guint before = plan->services->len;
    g_autofree char *missing = compose_add_services(plan->reader, folder, files->len ? (void *)files->pdata : NULL,
                                                    (void *)names->pdata, plan->services, NULL);
    g_autofree char *reason = g_strdup_printf(REASON_DOCKER " for the service %s", missing ?: "");
    if (missing)
        plan_refuse(plan, plan->services->len > before ? ROLE_DOUBT : ROLE_BLOCK, "docker compose up", reason, false,
                    place);
}

/* The servers that GitHub's runners have installed. */
static void add_system_service(Plan *plan, const char *line, Place place)
{
    g_autofree char *image = CAPTURE(line, "(postgres|mysql|mariadb|redis)");
    json_auto_t *container = json_pack("{s:s, s:{s:s}}", "image", image, "env", "MYSQL_ROOT_PASSWORD", "root");
    if (image && strstr(line, "start"))
        g_ptr_array_add(plan->services, service_from_container("localhost", container, false, place));
}

void plan_supply(Plan *plan, const char *line, const char *folder, Place place)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    if (g_str_has_prefix(line, "apt"))
        return add_packages(plan, words, place);
    if (g_str_has_prefix(line, "docker"))
        return add_composed(plan, words, folder, place);
    if (MATCHES(line, "^(systemctl|service) "))
        return add_system_service(plan, line, place);
    if (strstr(line, "rustup")) {
        g_autofree char *channel = CAPTURE(line, "[ =](stable|beta|nightly|1\\.[\\d.]+)");
        return plan_wish(plan, "rust", channel, place);
    }
    g_autofree char *name =
        g_str_has_prefix(line, "uv python")
            ? g_strdup("python")
            : CAPTURE(line,
                      "\\b(?:get)?(poetry|pipenv|pdm|hatch|uv|pnpm|yarn|bun|deno|golangci-lint|composer)\\b(?! tool)");
    g_autofree char *version = CAPTURE(line, "(?:@|(?=[=~<>]=)|python (?:install|pin) )([=~<>]*\\d\\S*)");
    if (name)
        plan_wish(plan, wish_tool_named(name), version, place);
}
