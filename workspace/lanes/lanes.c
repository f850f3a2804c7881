#include "workspace/lanes/lanes.h"

#include <glib.h>

#include "clients.sh.h"

const LaneClient lane_clients[] = {
    {
        .lane = "npm",
        .program = "yarn",
        .config_file = ".yarnrc.yml",
        .config_template = "npmRegistryServer: \"@URL@\"\n",
        .config_if_plain = "unsafeHttpWhitelist: [\"@HOST@\"]\n",
        .download = SH_YARN_DOWNLOAD,
    },
    {
        .lane = "npm",
        .program = "npm",
        .toolchain = "node",
        .ask_registry = SH_NPM_ASK_REGISTRY,
        .config_file = ".npmrc",
        .config_template = "registry=@URL@\n",
        .download = "npm pack --fetch-retries=0 --prefer-online is-number@7.0.0",
    },
    {
        .lane = "pip",
        .program = "uv",
        .config_file = ".config/uv/uv.toml",
        .config_template = "[[index]]\nurl = \"@URL@\"\ndefault = true\n",
    },
    {
        .lane = "pip",
        .program = "pip",
        .toolchain = "python",
        .ask_registry = SH_PIP_ASK_REGISTRY,
        .config_file = ".config/pip/pip.conf",
        .config_template = "[global]\nindex-url = @URL@\n",
        .config_if_plain = "trusted-host = @HOST@\n",
        /* Only at this verbosity does pip say that it was refused. */
        .download = "pip download -vv --no-input --no-deps --no-cache-dir --retries 0 --only-binary :all: six==1.16.0",
    },
    {
        .lane = "go",
        .program = "go",
        .toolchain = "go",
        .ask_registry = SH_GO_ASK_REGISTRY,
        .config_file = ".config/go/env",
        .config_template = "GOPROXY=@URL@,direct\n",
        .download = SH_GO_DOWNLOAD,
    },
    {
        .lane = "cargo",
        .program = "cargo",
        .toolchain = "cargo",
        .ask_registry = SH_CARGO_ASK_REGISTRY,
        .config_file = ".cargo/config.toml",
        .config_template = "[source.crates-io]\nreplace-with = \"mirror\"\n\n"
                           "[source.mirror]\nregistry = \"sparse+@URL@\"\n",
        .download = SH_CARGO_DOWNLOAD,
    },
    {
        .lane = "maven",
        .program = "mvn",
        .toolchain = "mvn",
        .ask_registry = SH_MAVEN_WRITE_SMALL_POM "\n" SH_MAVEN_ASK_REGISTRY,
        .config_file = ".m2/settings.xml",
        .config_template = "<settings><mirrors><mirror>\n  <id>mirror</id><mirrorOf>central</mirrorOf>\n"
                           "  <url>@URL@</url>\n</mirror></mirrors></settings>\n",
        .download = SH_MAVEN_WRITE_SMALL_POM "\n" SH_MAVEN_DOWNLOAD,
    },
};

const size_t lane_client_count = G_N_ELEMENTS(lane_clients);

const char *const lane_names[] = {"npm", "pip", "go", "cargo", "maven", NULL};

bool lane_exists(const char *name)
{
    return name && g_strv_contains(lane_names, name);
}
