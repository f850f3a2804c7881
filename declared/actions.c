#include "declared/actions.h"

#include "declared/pins.h"
#include "declared/services.h"

typedef struct Action Action;

typedef struct {
    Plan *plan;
    const Action *action;
    const char *ref; /* what follows the @ */
    const json_t *with;
    const Script *step;
} Use;

struct Action {
    const char *name;    /* a glob */
    const char *tool;    /* what it installs; these are all optional */
    const char *version; /* the input that gives its version; with "-file" added, the one that names a file */
    const char *command; /* what it runs */
    const char *args;    /* the input that is added to that */
    void (*more)(const Use *use);
};

static const char *input(const Use *use, const char *name, const char *fallback)
{
    const char *text = name ? json_get_text(use->with, name, NULL) : NULL;
    return text_is_empty(text) ? fallback : text;
}

static void run(const Use *use, const char *command, const char *args)
{
    const char *given = input(use, "working-directory", input(use, "working_directory", "."));
    g_autofree char *folder = path_in_repository(".", given);
    g_autofree char *text = g_strdelimit(g_strjoin(" ", command, args, NULL), "\n", ' ');
    Script script = *use->step;
    script.text = text;
    script.folder = folder ?: ".";
    script.name = NULL;
    plan_add_script(use->plan, &script);
}

static void install_gems(const Use *use)
{
    if (g_str_equal(input(use, "bundler-cache", ""), "true"))
        run(use, "bundle install", NULL);
}

static void install_with_pnpm(const Use *use)
{
    if (!MATCHES(input(use, "run_install", "false"), "^(false|null)$"))
        run(use, "pnpm install", NULL);
}

static void install_by_lock_file(const Use *use)
{
    const char *folder = input(use, "working-directory", ".");
    run(use,
        reader_has(use->plan->reader, folder, "yarn.lock")           ? "yarn install"
        : reader_has(use->plan->reader, folder, "pnpm-lock.yaml")    ? "pnpm install"
        : reader_has(use->plan->reader, folder, "package-lock.json") ? "npm ci"
                                                                     : "npm install",
        NULL);
}

static void wish_python_too(const Use *use)
{
    if (input(use, "python-version", NULL))
        plan_wish(use->plan, "python", input(use, "python-version", NULL), use->step->place);
}

static void wish_rust_by_ref(const Use *use)
{
    if (!input(use, "toolchain", NULL) && MATCHES(use->ref, "^(stable|beta|nightly|miri|clippy|1\\.\\d+)"))
        plan_wish(use->plan, "rust", use->ref, use->step->place);
}

static void run_cargo(const Use *use)
{
    g_autofree char *command = g_strconcat("cargo ", input(use, "command", ""), NULL);
    run(use, command, input(use, "args", NULL));
}

static void run_gradle(const Use *use)
{
    if (input(use, "arguments", NULL))
        run(use, "gradle", input(use, "arguments", NULL));
}

static void run_ruff(const Use *use)
{
    run(use, "pip install ruff", NULL);
    run(use, "ruff", input(use, "args", "check"));
}

static void run_golangci(const Use *use)
{
    /* Up to its sixth version the action runs the linter's first, whose settings the second refuses. */
    if (MATCHES(use->ref, "^v[1-6](\\.|$)") && !MATCHES(input(use, "version", ""), "\\d"))
        plan_wish(use->plan, "golangci-lint", "1", use->step->place);
    bool only_new = g_str_equal(input(use, "only-new-issues", ""), "true");
    run(use, only_new ? "golangci-lint run --new-from-rev=origin/HEAD" : "golangci-lint run", input(use, "args", NULL));
}

static void run_given(const Use *use)
{
    Script script = *use->step;
    script.text = input(use, "command", input(use, "run", ""));
    plan_add_script(use->plan, &script);
}

/* `tool` is a list such as "just,cargo-nextest@0.9". */
static void install_tools(const Use *use)
{
    g_auto(GStrv) names = g_strsplit(input(use, "tool", use->ref), ",", 20);
    for (char **name = names; *name; name++) {
        (*name)[strcspn(*name, "@")] = '\0';
        g_autofree char *reason = g_strdup_printf("it downloads %s from outside the registries", g_strstrip(*name));
        if (wish_tool_named(*name))
            plan_wish(use->plan, wish_tool_named(*name), NULL, use->step->place);
        else
            plan_refuse(use->plan, ROLE_DOUBT, *name, reason, false, use->step->place);
    }
}

static void start_service(const Use *use)
{
    g_autofree char *kind = CAPTURE(use->action->name, "(postgres|mysql|mariadb|redis)");
    g_autofree char *key = g_strconcat(kind, "-version", NULL);
    g_autofree char *image = g_strconcat(kind, ":", input(use, key, ""), NULL);
    const char *database = input(use, "database", "");
    json_auto_t *container = json_pack(
        "{s:s, s:{s:s, s:s, s:s, s:s}}", "image", image, "env", "POSTGRES_USER", input(use, "username", ""),
        "POSTGRES_PASSWORD", input(use, "password", "postgres"), "POSTGRES_DB", database, "MYSQL_DATABASE", database);
    g_ptr_array_add(use->plan->services, service_from_container("localhost", container, false, use->step->place));
}

static void check_out(const Use *use)
{
    g_autofree char *path = path_in_repository(".", input(use, "path", "."));
    if (g_strcmp0(path, ".") != 0 || MATCHES(input(use, "repository", ""), "^[\\w.-]+/"))
        plan_refuse(use->plan, ROLE_BLOCK, "actions/checkout", "it checks out another repository or folder", false,
                    use->step->place);
}

static void download_artifact(const Use *use)
{
    plan_refuse(use->plan, ROLE_BLOCK, use->action->name, "it needs files from another job", false, use->step->place);
}

static const Action actions[] = {
    {"actions/checkout", .more = check_out},
    {"actions/download-artifact", .more = download_artifact},
    {"*/setup-node", "node", "node-version"},
    {"volta-cli/action", "node", "node-version"},
    {"*/setup-python", "python", "python-version"},
    {"*/setup-go*", "go", "go-version"},
    {"*/setup-java", "java", "java-version"},
    {"graalvm/setup-graalvm", "java", "java-version"},
    {"*/setup-ruby", "ruby", "ruby-version", .more = install_gems},
    {"*/setup-ruby-pkgs", "ruby", "ruby-version", .more = install_gems},
    {"*/setup-php", "php", "php-version"},
    {"*/setup-bun", "bun", "bun-version"},
    {"*/setup-deno", "deno", "deno-version"},
    {"pnpm/action-setup", "pnpm", "version", .more = install_with_pnpm},
    {"*/setup-*uv", "uv", "version", .more = wish_python_too},
    {"pdm-project/setup-pdm", "pdm", "version", .more = wish_python_too},
    {"snok/install-poetry", "poetry", "version"},
    {"*/*-poetry*", "poetry", "poetry-version"},
    {"pypa/hatch", "hatch", "version"},
    {"*/setup-just", "just"},
    {"*/setup-task", "task"},
    {"*/setup-maven", "maven", "maven-version"},
    {"*/*-cmake", "cmake"},
    {"*/*setup-ninja", "ninja"},
    {"dtolnay/rust-toolchain", "rust", "toolchain", .more = wish_rust_by_ref},
    {"actions-rs/toolchain", "rust", "toolchain"},
    {"*/setup-rust-toolchain", "rust", "toolchain"},
    {"*/setup-rust*", "rust", "rust-version"},
    {"actions-rs*/cargo", .more = run_cargo},
    {"actions-rs/clippy-check", .command = "cargo clippy", .args = "args"},
    {"gradle/*", .more = run_gradle},
    {"ramsey/composer-install", .command = "composer install --no-interaction", .args = "composer-options"},
    {"php-actions/composer", .command = "composer install --no-interaction"},
    {"php-actions/phpunit", .command = "vendor/bin/phpunit"},
    {"bahmutov/npm-install", .more = install_by_lock_file},
    {"golangci/golangci-lint-action", "golangci-lint", "version", .more = run_golangci},
    {"*/ruff-action", .more = run_ruff},
    {"*/cache-apt-pkgs-action", .command = "apt-get install", .args = "packages"},
    {"nick-*/retry", .more = run_given},
    {"*/*xvfb*", .more = run_given},
    {"*/install-action", .more = install_tools},
    {"*/*setup-postgres*", .more = start_service},
    {"*/*setup-mysql", .more = start_service},
    {"*/*setup-mariadb", .more = start_service},
    {"*/*redis*", .more = start_service},
};

static void wish_tool(const Use *use)
{
    const Action *action = use->action;
    g_autofree char *key = g_strconcat(action->version ?: "", "-file", NULL);
    g_autofree char *file = input(use, key, NULL) ? path_in_repository(".", input(use, key, NULL)) : NULL;
    g_autofree char *in_file = pins_version_in(use->plan->reader, file, action->tool);
    /* Of several versions, the last is the default. */
    g_autofree char *given = CAPTURE(input(use, action->version, NULL), "([^\\n]+)\\s*\\z");
    plan_wish(use->plan, action->tool, given && *given != '.' ? given : in_file, use->step->place);
}

static void add_unknown(Plan *plan, const char *name, Place place)
{
    if (MENTIONS(name, "deploy|publish|release|gh-pages|-pages|push|auto-commit|create-pull-request|login|credentials"))
        plan_refuse(plan, ROLE_PUBLISH, name, REASON_PUBLISH, false, place);
    else if (MENTIONS(name, "^docker[:/]"))
        plan_refuse(plan, ROLE_OMIT, name, REASON_DOCKER, false, place);
    else if (MENTIONS(name, "lint|pre-commit|prek|typos|spell|black|shellcheck|staticcheck|reviewdog|cypress|format"))
        plan_refuse(plan, ROLE_OMIT, name, "Thimble does not run this action", true, place);
    else if (!MENTIONS(name, "cache|upload|cov|report|result|summary|comment|annotat|matcher|harden|cancel|skip-dup|"
                             "slack|label|changed-files|paths-filter|github-script|codeql|disk-space|mise-action|asdf|"
                             "corepack|mold|sonar|alls-green|wrapper-validation|timezone|set-shas"))
        plan_refuse(plan, ROLE_DOUBT, name, "it uses an action that Thimble does not know", false, place);
}

void action_add(Plan *plan, const char *uses, const json_t *with, const Script *step)
{
    /* Gitea allows a URL. */
    g_autofree char *written = CAPTURE(uses, "\\A(?:https?://[^/]+/)?([^@]{0,200})");
    g_autofree char *name = g_ascii_strdown(written, -1);
    const char *ref = strchr(uses, '@');
    for (const Action *action = actions; action < actions + G_N_ELEMENTS(actions); action++) {
        if (!g_pattern_match_simple(action->name, name))
            continue;
        Use use = {plan, action, ref ? ref + 1 : "", with, step};
        if (action->tool)
            wish_tool(&use);
        if (action->command)
            run(&use, action->command, input(&use, action->args, NULL));
        if (action->more)
            action->more(&use);
        return;
    }
    add_unknown(plan, name, step->place);
}

bool image_add(Plan *plan, const char *image, Place place)
{
    g_autofree char *name = CAPTURE(image, "\\A(?:[^@]*/)?([^:@/]+)");
    /* A dev container's tag begins with the version of the image itself: 1-3.12-bookworm. */
    g_autofree char *version = CAPTURE(image, ":(?:(?:dev|\\d(?:\\.\\d+)*)-(?=\\d))?(\\d+(?:\\.\\d+)*)");
    const char *tool = name ? wish_tool_named(name) : NULL;
    if (tool)
        plan_wish(plan, tool, g_str_equal(tool, "maven") ? NULL : version, place);
    /* maven:3-eclipse-temurin-21, gradle:8-jdk17, uv:python3.12-bookworm */
    g_autofree char *java = CAPTURE(image, ":.*(?:jdk|temurin|corretto)-?(\\d+)");
    g_autofree char *python = CAPTURE(image, ":.*python(3\\.\\d+)");
    if (tool && (java || python))
        plan_wish(plan, java ? "java" : "python", java ?: python, place);
    return tool || MATCHES(name ?: "", "^(ubuntu|debian|buildpack-deps|gcc)$");
}

void plan_use_image(Plan *plan, const char *image, Place place)
{
    if (!text_is_empty(image) && !image_add(plan, image, place))
        plan_refuse(plan, ROLE_DOUBT, image, "it runs in an image of its own", false, place);
}
