#include "declared/programs.h"

#include "declared/reader.h"

enum { MAX_LINE = 400 };

#define FLAGS "(?: -\\S+)*"
#define ANY "(?: \\S+)*?"
#define NPM "(?:npm|pnpm|yarn|bun)"
#define NPM_FLAGS "(?: (?:--filter|-F|--prefix|-C|--dir|--cwd|--workspace) \\S+| -\\S+)*"
#define UV_FLAGS \
    "(?: (?:--(?:with\\S*|(?:only-|no-)?group|extra|python|project|directory|package|from|spec|env-file)|-p)(?<!=) " \
    "\\S+| -\\S+)*"
#define NO_CHECK "(?!.* (?:--check|--diff|--dry-run|--test|-c|-l|-d|--list-different|--verify)\\b)"
#define CARGO "cargo(?: \\+\\S+| -\\S+)* "
#define MAVEN "mvnw?"
#define GRADLE "gradlew?"

static const Program wrappers[] = {
    {"\\w+=\\S*"},
    {"(?:sudo|time|env|exec|command(?! -v)|cross-env|nice|xvfb-run|retry)" FLAGS},
    {"timeout" FLAGS " \\S+"},
    {"(?:dotenvx?(?: run)?|mise (?:exec|x))" ANY " --"},
    {"(?:ba|z)?sh" FLAGS "(?= \\S)"},
    {"(?:uv run|uvx|uv tool run)" UV_FLAGS, .family = "python", .tool = "uv"},
    {"poetry run", .family = "python", .tool = "poetry"},
    {"pipenv run", .family = "python", .tool = "pipenv"},
    {"pdm run", .family = "python", .tool = "pdm"},
    {"pipx run" UV_FLAGS, .family = "python"},
    {"(?:python[\\d.]*|coverage run)(?: -[WX] \\S+| --(?:source|rcfile|omit|include) \\S+| -(?!I?m )\\S+)*(?: -I?m)?"
     "(?= [^-])",
     .family = "python", .tool = "python"},
    {"(?:npx|npm exec|yarn (?:exec|dlx)|nyc(?! report)|c8(?! report))" FLAGS, .family = "node", .tool = "node"},
    {"pnpm" NPM_FLAGS " (?:exec|dlx)" FLAGS, .family = "node", .tool = "pnpm"},
    {"(?:bunx|bun x)" FLAGS, .family = "node", .tool = "bun"},
    {"bundle exec(?: appraisal)?", .family = "ruby", .tool = "ruby"},
    {"(?:@?php(?: -d ?\\S+)*|composer exec(?: --)?)(?= [^-])", .family = "php", .tool = "php"},
    {"go tool(?! cover)", .family = "go", .tool = "go"},
};

/* The first that matches counts. */
static const Program programs[] = {
    {"[\\w.+${}-]+ (?:--version|-version|-V|version|--help)$|(?:node|npm|pnpm|yarn|bun|php|ruby|composer|mvnw?) -v$|"
     "rustc -\\w*V\\w*",
     ROLE_NOISE},

    {"(?:" NPM "|lerna|changeset|jsr|deno|poetry|uv|hatch|pdm|flit|cargo|vsce|ovsx|pkg-pr-new\\S*)" NPM_FLAGS
     " (?:publish|unpublish|login|adduser|dist-tag|version \\S+)|(?:twine|setup\\.py" ANY ") upload|gem push|git" ANY
     " push|docker(?: \\S+)? (?:push|login)|semantic-release|release-it|goreleaser(?! check)|gh-pages|"
     "mkdocs gh-deploy|mike|(?:" MAVEN "|" GRADLE ")" ANY " :?(?:deploy|release|publish(?!ToMavenLocal)|jib)\\S*|"
     "(?:gh|hub|aws|gcloud|gsutil|az|kubectl|flyctl|fly|heroku|vercel|netlify|firebase|serverless|sls|cap|kamal|"
     "ansible-playbook|pulumi|ssh|scp|sftp|sentry-cli|chromatic)|rsync .*\\S:\\S*|terraform (?:apply|destroy)|"
     "helm (?:install|upgrade|push)|(?!echo|printf|npm|pnpm|yarn|bun|make|just|cd|mkdir|prisma)[\\w-]+ (?:pages "
     ")?deploy|"
     "(?:curl|wget)(?!.*(?:localhost|127\\.0\\.0\\.1))" ANY
     " (?:-X ?(?:POST|PUT|PATCH|DELETE)|-[dFT]|--(?:data|form|upload|post|json)\\S*)",
     ROLE_PUBLISH, .reason = REASON_PUBLISH},
    {"(?:codecov\\S*|coveralls\\S*|php-coveralls|goveralls|cc-test-reporter|codacy\\S*|ocular\\S*|sonar-scanner|"
     "smokeshow|deepsource)|(?:curl|wget) .*(?:codecov|coveralls|codeclimate|scrutinizer)\\S*|"
     "(?:" MAVEN "|" GRADLE ")" ANY " \\S*(?:sonar|coveralls)\\S*",
     ROLE_OMIT, .reason = "it uploads a report"},
    {"(?:deno )?coverage|lcov|genhtml|gcovr?|grcov|go tool cover|(?:nyc|c8) report|diff-cover|cargo llvm-cov report",
     ROLE_OMIT, .reason = "it reports on coverage"},

    {"docker[ -]compose(?: -[fp] \\S+| -\\S+)* (?:up|start)|apt(?:-get)?" FLAGS " install|"
     "(?:systemctl|service) .*(?:postgres|mysql|mariadb|redis).*|"
     "(?:pipx|uv tool) install" FLAGS " (?:poetry|uv|pipenv|pdm|hatch)(?:[=<>~@]\\S*)?|"
     "pip3? install" FLAGS "(?: pip)? (?:poetry|uv|pipenv|pdm|hatch)(?:[=<>~]\\S*)?" FLAGS "$|"
     "npm (?:i|install)(?=.* (?:-f?g|--global))" FLAGS " (?:pnpm|yarn|bun|corepack|npm)(?:@\\S+)?" FLAGS "$|"
     "corepack (?:prepare|use|install)|rustup (?:default|update|override|install|toolchain install)|uv python|"
     "(?:curl|wget) .*(?:rustup|astral\\.sh/uv|python-poetry|bun\\.sh|deno\\.land|get\\.pnpm|golangci-lint|"
     "getcomposer)\\S*",
     ROLE_SUPPLIED},
    {"echo|printf|ls|cat|pwd|printenv|env|which|type|command|whoami|id|uname|date|df|du|free|nproc|tree|true|:|sleep|"
     "head|tail|tee|wc|sort|uniq|tr|cut|awk|jq|grep|xargs|basename|dirname|realpath|read|seq|exit|return|break|wait|"
     "trap|kill|"
     "continue|\\[\\[?|test|sh|bash|sed(?!.* -i)|find(?!.* -(?:exec|delete))|set [-+]x|lscpu|lsb_release|ulimit|sysctl|"
     "apt(?:-get|-cache|-key)?|add-apt-repository|dpkg|corepack|rustup|s?ccache|ldconfig|"
     "pg_isready|mysqladmin|redis-cli|nc|wait-for\\S*|chmod \\S+ \\S*(?:gradlew|mvnw)$|"
     "git(?: -\\S+)* (?:config|log|show|fetch|rev-parse|describe|branch|submodule|lfs|ls-files|remote|status$)|"
     "docker(?:[ -]compose(?: -[fp] \\S+)*)? (?:down|logs|ps|pull|stop|images|info)|"
     "pip3? (?:list|freeze|show|cache|config|debug)|uv (?:pip (?:list|freeze|tree)|cache|tree)|"
     "pip3? install" FLAGS " pip" FLAGS "$|" NPM " (?:config|set|ls|list|cache|store|why|info|view)|"
     "poetry (?:config|env|show|debug)|go env|cargo (?:tree|clean)|composer (?:config|show|self-update|clear-cache)|"
     "gem (?:update|env|install bundler)|bundle (?:env|list|config(?!.* with))|php -[im]",
     ROLE_NOISE},
    {"cd|pushd|popd|export|source|\\.|set|unset|shopt|eval|alias|local|declare|umask", ROLE_STATE},

    /* Mostly what a slim image lacks and a workspace has. The names are not Debian's, so they ask for no package. */
    {"(?:apk|yum|(?:micro)?dnf)" FLAGS " (?:add|install|update|upgrade)|docker-php-ext-\\w+|pecl install", ROLE_OMIT,
     .reason = "it adds to CI's image"},
    {"docker\\S*|devcontainer|podman|buildah|kind|minikube|cross|act", ROLE_BLOCK, .reason = REASON_DOCKER},
    {"git" FLAGS " (?:clone|checkout|switch|apply|am|merge|rebase|reset|clean|stash|commit|pull|restore)|patch|"
     "(?:sed|perl|yq)" ANY " -p?i\\S*",
     ROLE_BLOCK, .reason = REASON_EDITS},
    {"git(?: -\\S+)* (?:diff\\S*|status|add)|commitlint|towncrier|changeset|danger", ROLE_OMIT, .reason = REASON_GIT},
    {"(?:playwright(?:@\\S+)?|cypress|puppeteer browsers) install\\S*", ROLE_DOUBT, .reason = "it downloads a browser"},
    {"playwright test|cypress run", ROLE_OMIT, .reason = "it needs a browser that it would download"},
    {"pre-commit|prek", ROLE_OMIT, .reason = REASON_HOOKS},
    {"(?:" NPM "|yarn npm|composer|cargo|bundle) (?:audit|outdated|deny)|pip-audit|safety|govulncheck|bundler?-audit|"
     "importmap audit|nx-cloud|snyk|trivy|lychee|zizmor",
     ROLE_OMIT, .reason = "it asks a service on the internet"},
    {"(?:curl|wget)(?!.*(?:localhost|127\\.0\\.0\\.1))", ROLE_DOUBT,
     .reason = "it downloads from outside the registries"},
    {"brew|choco|snap|yum|dnf|apk|pacman|nix\\S*|conda|mamba|micromamba|pixi|systemctl|service|mount|useradd|"
     "update-alternatives|locale-gen",
     ROLE_DOUBT, .reason = "it changes the machine"},
    {CARGO "(?:\\S+ )*?-Z\\S*|cargo \\+(?:nightly|beta)\\S*|" CARGO "(?:miri|fuzz|udeps|careful)", ROLE_OMIT,
     .reason = "it needs an unreleased Rust"},
    {CARGO "(?:bench|doc|docs-rs|package|semver-checks)|sphinx(?:-build)?|mkdocs|typedoc|twine|hyperfine|" NPM " pack|"
           "(?:uv|poetry|hatch|pdm|flit|gem) build|build --[sw]\\w+|pip wheel|" CARGO "\\S+" ANY
           " --target[ =](?!x86_64-unknown-linux-gnu)\\S+",
     ROLE_OMIT, .reason = "it makes documents, packages, timings or another platform's build"},
    {"(?:uv )?pip3? uninstall", ROLE_BLOCK, .reason = "it removes a package that other jobs need"},
    {"hatch run \\S*:(?:python -m )?(?:ensure)?pip", ROLE_PREPARE, "python", "hatch"},
    {"(?:yarn|pnpm|bun|uv|poetry|cargo|bundle) (?:add|remove|up|upgrade|update|set)|go get(?! -[vtd]| \\./)|"
     "composer (?:require|remove)|npm (?:update|uninstall|pkg)|(?:uv|poetry) lock" NO_CHECK "|"
     "(?:eslint|ruff|oxlint|biome|stylelint)" ANY " --(?:fix|write)|prettier" ANY " (?:--write|-w)|"
     "(?:gofmt|gofumpt|goimports)" ANY " -w|go fmt|(?:black|isort|ruff format|" CARGO
     "fmt|pint|php-cs-fixer fix)" NO_CHECK,
     ROLE_OMIT, .reason = REASON_EDITS},

    {"npm" NPM_FLAGS " (?:i|install)" FLAGS " [^-]\\S*|npm (?:i|install)" ANY " (?:-g|--global)|yarn global",
     ROLE_INSTALL, .tool = "node"},
    {"npm" NPM_FLAGS " (?:ci|i|install|clean-install)", ROLE_INSTALL, "node", "node"},
    {"pnpm" NPM_FLAGS " (?:i|install)", ROLE_INSTALL, "node", "pnpm"},
    {"yarn" NPM_FLAGS "(?: install|$)", ROLE_INSTALL, "node", "yarn"},
    {"bun (?:i|ci|install)", ROLE_INSTALL, "node", "bun"},
    {"deno (?:install|cache)", ROLE_INSTALL, "deno", "deno"},
    {"(?:uv )?pip3? install" ANY " (?:-r\\S*|--requirement\\S*|-e\\S*|--editable|--group|\\.\\S*)", ROLE_INSTALL,
     "python", "python"},
    {"uv (?:sync|pip sync)", ROLE_INSTALL, "python", "uv"},
    {"poetry (?:install|sync)", ROLE_INSTALL, "python", "poetry"},
    {"pipenv (?:install|sync)", ROLE_INSTALL, "python", "pipenv"},
    {"pdm (?:install|sync)", ROLE_INSTALL, "python", "pdm"},
    {"pip3? install|pipx|venv|virtualenv|pip-sync", ROLE_INSTALL, .tool = "python"},
    {"uv (?:pip|tool|venv)", ROLE_INSTALL, .tool = "uv"},
    {"go (?:mod (?:download|tidy(?! -diff))|get)", ROLE_INSTALL, "go", "go"},
    {"go install(?=.*@)", ROLE_INSTALL, .tool = "go"},
    {CARGO "fetch", ROLE_INSTALL, "rust", "rust"},
    {CARGO "(?!(?:test|t|build|b|check|clippy|fmt|run)(?: |$))[a-z][\\w-]*", ROLE_OMIT,
     .reason = "it needs a plug-in of Cargo's"},
    {"composer" FLAGS " (?:install|update|i|u)", ROLE_INSTALL, "php", "composer"},
    {"bundle(?: install|" FLAGS "$)", ROLE_INSTALL, "ruby", "ruby"},
    {"gem install|bundle config|composer global", ROLE_INSTALL},
    {"cp|mv|mkdir|touch|chmod|ln|rm|rimraf|tar|unzip|zip|gzip|openssl|psql|createdb|createuser|mysql|sqlite3|"
     "artisan (?:key:generate|storage:link)|(?:rails|rake) db:create$",
     ROLE_FILES},

    {"(?:manage\\.py|django-admin|django) (?:check|makemigrations" ANY " --check)", ROLE_LINT, "python"},
    {"pytest|py\\.test|unittest|nose2|nosetests|trial|behave|doctest|(?:manage\\.py|django-admin|django|setup\\.py) "
     "test",
     ROLE_TEST, "python"},
    {"mypy|pyright|basedpyright|pytype|pyrefly|ty check", ROLE_TYPES, "python"},
    {"ruff|flake8|pylint|black|isort|pycodestyle|pyflakes|pydocstyle|bandit|djlint|(?:poetry|pip) check|uv lock",
     ROLE_LINT, "python"},
    {"tox" ANY " --notest|manage\\.py|django-admin|alembic|flask db|setup\\.py|maturin develop", ROLE_PREPARE,
     "python"},
    {"jest|vitest|mocha|ava|tap|tape|uvu|jasmine|karma|borp|(?:node|tsx)" ANY " --test|(?:ng|react-scripts) test",
     ROLE_TEST, "node", "node"},
    {"bun test", ROLE_TEST, "node", "bun"},
    {"(?:tsc|tsgo|vue-tsc)" ANY " --no[Ee]mit|tsd|tstyche|svelte-check|flow|astro check|nux[it] typecheck", ROLE_TYPES,
     "node", "node"},
    {"eslint|jshint|prettier|biome|oxlint|oxfmt|xo|standard|stylelint|knip|publint|markdownlint\\S*|(?:next|ng) lint",
     ROLE_LINT, "node", "node"},
    {"tsc|tsup|tsdown|rollup|webpack|esbuild|unbuild|(?:vite|next|nux[it]|astro|ng|bun) build", ROLE_BUILD, "node",
     "node"},
    {"prisma|drizzle-kit|knex|sequelize\\S*|svelte-kit|nux[it] prepare", ROLE_PREPARE, "node", "node"},
    {"deno test", ROLE_TEST, "deno", "deno"},
    {"deno check", ROLE_TYPES, "deno", "deno"},
    {"deno (?:lint|fmt --check)", ROLE_LINT, "deno", "deno"},
    {"go test|gotestsum|ginkgo|richgo test", ROLE_TEST, "go", "go"},
    {"golangci-lint", ROLE_LINT, "go", "golangci-lint"},
    {"go (?:vet|mod)|gofmt|gofumpt|goimports|staticcheck|golint|revive", ROLE_LINT, "go", "go"},
    {"go (?:build|install)", ROLE_BUILD, "go", "go"},
    {"go generate", ROLE_PREPARE, "go", "go"},
    {CARGO "(?:test" ANY " --no-run|build|b)", ROLE_BUILD, "rust", "rust"},
    {CARGO "(?:test|t)", ROLE_TEST, "rust", "rust"},
    {CARGO "(?:clippy|fmt)|rustfmt", ROLE_LINT, "rust", "rust"},
    {CARGO "check", ROLE_TYPES, "rust", "rust"},
    {MAVEN ANY " -D ?(?:skipTests|maven\\.test\\.skip)(?:=true)?", ROLE_BUILD, "java", "maven"},
    {MAVEN ANY " (?:test|verify|package|install|integration-test)", ROLE_TEST, "java", "maven"},
    {MAVEN ANY " \\S+:(?:check|validate)", ROLE_LINT, "java", "maven"},
    {MAVEN ANY " (?:test-)?compile", ROLE_BUILD, "java", "maven"},
    {MAVEN ANY " (?:site|\\S+:(?:report\\S*|javadoc|aggregate))", ROLE_OMIT,
     .reason = "it makes documents or a report"},
    {GRADLE ANY " (?:-x|--exclude-task) (?:test|check)", ROLE_BUILD, "java", "gradle"},
    {GRADLE ANY " (?:\\S*:)?(?:test|check|build|\\w*Tests?|jacocoTestReport)", ROLE_TEST, "java", "gradle"},
    {GRADLE ANY " \\S*(?:Check|lint|detekt|checkstyle)\\w*", ROLE_LINT, "java", "gradle"},
    {GRADLE ANY " (?:assemble|compile|classes|jar|bootJar)\\w*", ROLE_BUILD, "java", "gradle"},
    {"(?:simple-)?phpunit|pest|paratest|behat|phpspec|codecept run|artisan test", ROLE_TEST, "php", "php"},
    {"phpstan|psalm|phan", ROLE_TYPES, "php", "php"},
    {"phpcs|php-cs-fixer|pint|parallel-lint|phpmd|ecs|rector" ANY " --dry-run|composer validate", ROLE_LINT, "php",
     "php"},
    {"artisan|console", ROLE_PREPARE, "php", "php"},
    {"rspec|cucumber|rake" FLAGS "$|(?:rails|rake)" ANY " (?:test|spec)(?::(?!prepare|system)\\S+)?", ROLE_TEST, "ruby",
     "ruby"},
    {"rubocop|standardrb|brakeman|erb_?lint", ROLE_LINT, "ruby", "ruby"},
    {"srb tc|steep check", ROLE_TYPES, "ruby", "ruby"},
    {"(?:rails|rake)" ANY " (?:db|assets|parallel):\\S+|rake compile", ROLE_PREPARE, "ruby", "ruby"},
    {"ctest|cmake" ANY " (?:--target|-t) (?:test|check)", ROLE_TEST, "c", "cmake"},
    {"meson test", ROLE_TEST, "c", "meson"},
    {"ninja" ANY " (?:test|check)", ROLE_TEST, "c", "ninja"},
    {"cmake --build", ROLE_BUILD, "c", "cmake"},
    {"meson compile", ROLE_BUILD, "c", "meson"},
    {"ninja", ROLE_BUILD, "c", "ninja"},
    {"cc|gcc|g\\+\\+|c\\+\\+|clang|clang\\+\\+", ROLE_BUILD, "c"},
    {"cmake", ROLE_PREPARE, "c", "cmake"},
    {"meson", ROLE_PREPARE, "c", "meson"},
    {"configure|autoreconf|autogen\\.sh", ROLE_PREPARE, "c"},
    {"prove|bats|busted|(?:mix|dotnet|swift|zig build|dart|sbt|stack|cabal|lein|bazel) test", ROLE_TEST},
    {"shellcheck|yamllint|codespell|cppcheck", ROLE_LINT},
    {"\\S*clang-(?:format|tidy)\\S*|scan-build\\S*|shfmt|typos|actionlint|hadolint|terraform|helm|buf", ROLE_OMIT,
     .reason = "it needs a program that Thimble does not supply"},
};

/* Compiles a row when it is first needed. Returns the length of the match, or -1. */
static int match_row(const Program *row, GRegex **compiled, const char *line)
{
    if (g_once_init_enter(compiled)) {
        g_autofree char *pattern = g_strdup_printf("^(?:%s)(?= |$)", row->pattern);
        g_once_init_leave(compiled, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    }
    g_autoptr(GMatchInfo) match = NULL;
    int end = -1;
    if (g_regex_match(*compiled, line, 0, &match))
        g_match_info_fetch_pos(match, 0, NULL, &end);
    return end;
}

/* An installer's own options before its subcommand, as in `pip --timeout 100 install`, say nothing of its role. Those
 * that choose another project stay. */
static char *without_leading_options(const char *line)
{
    const GRegex *options =
        REGEX("^(?|(pip)[\\d.]*|(uv|poetry|pipenv|pdm|apt|apt-get|npm))"
              "(?: (?:-o|--(?:(?:default-)?timeout|retries|proxy|cache(?:-dir)?|log(?:level)?|cert|trusted-host|color|"
              "exists-action|python|use-feature|use-deprecated)) \\S+|"
              " (?!-[CFPgpw]|--(?:directory|project|prefix|workspace|global|location))-\\S+)*+(?= [^-])",
              G_REGEX_RAW);
    return g_regex_replace(options, line, -1, 0, "\\1", 0, NULL) ?: g_strdup(line);
}

char *program_line(const char *const *words, const Program **wrapper)
{
    static GRegex *compiled[G_N_ELEMENTS(wrappers)];
    g_autoptr(GString) joined = g_string_new(NULL);
    for (; *words && joined->len < MAX_LINE; words++) {
        /* A word stays one word. */
        g_autofree char *word = g_strdelimit(text_clip(*words, MAX_LINE), " \t\n", '_');
        g_string_append_printf(joined, "%s%s", joined->len ? " " : "", word);
    }
    *wrapper = NULL;
    const char *at = joined->str;
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers) && *at; i++) {
        g_autofree char *folder =
            CAPTURE(at, "\\A([^ =]*(?:bin/|\\./(?=gradlew|mvnw|manage\\.py|configure|autogen)))[^ /]+");
        at += folder ? strlen(folder) : 0;
        int length = match_row(&wrappers[i], &compiled[i], at);
        if (length < 0)
            continue;
        at += length + (at[length] == ' ');
        *wrapper =
            wrappers[i].family && !(*wrapper && wrappers[i].family == (*wrapper)->family) ? &wrappers[i] : *wrapper;
        i = (size_t)-1;
    }
    return without_leading_options(at);
}

const Program *program_find(const char *line)
{
    static GRegex *compiled[G_N_ELEMENTS(programs)];
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        if (match_row(&programs[i], &compiled[i], line) >= 0)
            return &programs[i];
    return NULL;
}

Role role_of_name(const char *name)
{
    if (MENTIONS(name, WORD("deploy\\w*|publish|release|ship|upload|push|notify")) &&
        !MENTIONS(name, WORD("tests?|build")))
        return ROLE_PUBLISH;
    if (MENTIONS(name, WORD("docs?|documentation|bench\\w*|perf|fuzz\\w*|storybook|changelog")) &&
        !MENTIONS(name, "lint"))
        return ROLE_OMIT;
    if (MENTIONS(name, WORD("install|deps|dependencies|bootstrap")) && !MENTIONS(name, "check|lint"))
        return ROLE_INSTALL;
    if (MENTIONS(name, WORD("set ?up|prepare|prestart|migrat\\w+|seed|generate|codegen|init|db")) &&
        !MENTIONS(name, "^(test|check)"))
        return ROLE_PREPARE;
    if (MENTIONS(name, "type.?check|check.?types|" WORD("types?|typing|typescript|mypy|pyright|tsc|phpstan|psalm")))
        return ROLE_TYPES;
    if (MENTIONS(name, "lint|" WORD("format\\w*|fmt|style|prettier|clippy|vet|ruff|flake8|rubocop|cs|spell\\w*")))
        return ROLE_LINT;
    if (MENTIONS(name, "^build|^all$|" WORD("compile")) && !MENTIONS(name, "and.tests?|&"))
        return ROLE_BUILD;
    if (MENTIONS(name, "(?<!la|at)tests?(?![a-z])|" WORD("testing|specs?|unit|suite|e2e")))
        return ROLE_TEST;
    return MENTIONS(name, WORD("build")) ? ROLE_BUILD : ROLE_UNKNOWN;
}
