#include "workspace/lanes/lanes.h"

#include <glib.h>

#include "clients.sh.h"

#define NAMED_SCOPE .scope_pattern = "[A-Za-z][A-Za-z0-9_-]{0,63}", .scope_example = "a name such as acme"

const Lane lanes[] = {
    {
        .name = "npm",
        .program = "npm",
        .starts_on = true,
        .ask = SH_NPM_ASK,
        .downloads = {SH_NPM_DOWNLOAD, SH_YARN_DOWNLOAD},
        .scope_pattern = "@[A-Za-z0-9][A-Za-z0-9._-]{0,99}",
        .scope_example = "a scope such as @acme",
    },
    {
        .name = "pip",
        .program = "pip",
        .starts_on = true,
        .ask = SH_PIP_ASK,
        .reads_netrc = true,
        .downloads = {SH_PIP_DOWNLOAD},
        NAMED_SCOPE,
    },
    {
        .name = "go",
        .program = "go",
        .ask = SH_GO_ASK,
        .reads_netrc = true,
        .downloads = {SH_GO_DOWNLOAD},
        .scope_pattern = "[a-z0-9][A-Za-z0-9._~/-]{0,199}",
        .scope_example = "the start of its modules' paths, such as example.com/acme",
    },
    {.name = "cargo", .program = "cargo", .ask = SH_CARGO_ASK, .downloads = {SH_CARGO_DOWNLOAD}, NAMED_SCOPE},
    {
        .name = "maven",
        .program = "mvn",
        .ask = SH_MAVEN_WRITE_SMALL_POM "\n" SH_MAVEN_ASK,
        .downloads = {SH_MAVEN_WRITE_SMALL_POM "\n" SH_MAVEN_DOWNLOAD},
        NAMED_SCOPE,
    },
    {
        .name = "gradle",
        .program = "gradle",
        .includes = "maven",
        .downloads = {SH_GRADLE_PREPARE "\n" SH_GRADLE_DOWNLOAD_LIBRARY,
                      SH_GRADLE_PREPARE "\n" SH_GRADLE_DOWNLOAD_PLUGIN,
                      SH_GRADLE_PREPARE "\n" SH_GRADLE_DOWNLOAD_DISTRIBUTION},
    },
    {
        .name = "composer",
        .program = "composer",
        .ask = SH_COMPOSER_ASK,
        .downloads = {SH_COMPOSER_DOWNLOAD},
        NAMED_SCOPE,
    },
    {
        .name = "rubygems",
        .program = "gem",
        .ask = SH_RUBYGEMS_ASK,
        .downloads = {SH_GEM_DOWNLOAD, SH_BUNDLER_DOWNLOAD},
        NAMED_SCOPE,
    },
    {.name = "deno", .program = "deno", .ask = SH_DENO_ASK, .variable = "JSR_URL", .downloads = {SH_DENO_DOWNLOAD}},
    {.name = "conda-forge", .program = "micromamba", .ask = SH_CONDA_FORGE_ASK, .downloads = {SH_CONDA_FORGE_DOWNLOAD}},
    {0},
};

const Lane *lane_find(const char *name)
{
    for (const Lane *lane = lanes; lane->name; lane++)
        if (g_strcmp0(lane->name, name) == 0)
            return lane;
    return NULL;
}

bool lane_exists(const char *name)
{
    return lane_find(name) != NULL;
}

bool lane_uses(const Lane *lane, const char *name)
{
    return g_str_equal(lane->name, name) || g_strcmp0(lane->includes, name) == 0;
}
