/* Each file of tests/fuzz/corpus/declared is a small repository whose file `expected` describes its recipe. */
#include "base/json.h"
#include "declared/pins.h"
#include "tests/unit/declared/archive.h"

#define WORKFLOW "== .github/workflows/ci.yml\n"
#define STEPS WORKFLOW "on: pull_request\njobs:\n  test:\n    steps:\n"

static void describe_env(GString *out, json_t *env)
{
    const char *name;
    json_t *value;
    json_object_foreach (env, name, value)
        g_string_append_printf(out, " %s=%s", name, json_string_value(value));
}

static void describe_commands(GString *out, const char *label, const GPtrArray *commands)
{
    for (guint i = 0; i < commands->len; i++) {
        const RecipeCommand *command = commands->pdata[i];
        g_autofree char *text = text_one_line(command->text, 200);
        g_string_append_printf(out, "%s%s%s [%s] %s", label, command->prepares ? " first" : "",
                               command->may_fail ? " may fail" : "", command->folder, text);
        if (*command->family)
            g_string_append_printf(out, " <%s>", command->family);
        describe_env(out, command->env);
        g_string_append_printf(out, " :%d\n", command->origin.line);
    }
}

static void describe_notes(GString *out, const char *label, const GPtrArray *notes)
{
    for (guint i = 0; i < notes->len; i++) {
        const RecipeNote *note = notes->pdata[i];
        g_string_append_printf(out, "%s%s %s (%s:%d)\n", label, note->is_check ? " check" : "", note->subject,
                               strrchr(note->origin.file, '/') ?: note->origin.file, note->origin.line);
    }
}

static char *describe(const Recipe *recipe)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < recipe->tools->len; i++) {
        const RecipeTool *wish = recipe->tools->pdata[i];
        g_string_append_printf(out, "tool %s %s (%s:%d)\n", wish->tool, wish->range, wish->origin.file,
                               wish->origin.line);
    }
    for (guint i = 0; i < recipe->services->len; i++) {
        const RecipeService *service = recipe->services->pdata[i];
        g_string_append_printf(out, "service %s %s %s:%s@%s:%d/%s\n", service->kind, service->version, service->user,
                               service->password, service->hosts[0] ?: "", service->port, service->database);
    }
    for (guint i = 0; i < recipe->packages->len; i++)
        g_string_append_printf(out, "package %s\n", ((const RecipePackage *)recipe->packages->pdata[i])->name);
    if (json_object_size(recipe->env) > 0) {
        describe_env(g_string_append(out, "env"), recipe->env);
        g_string_append_c(out, '\n');
    }
    if (json_object_size(recipe->dev_env) > 0) {
        describe_env(g_string_append(out, "dev env"), recipe->dev_env);
        g_string_append_c(out, '\n');
    }
    describe_commands(out, "setup", recipe->setup);
    describe_commands(out, "start", recipe->start);
    describe_commands(out, "dev", recipe->dev);
    for (guint i = 0; i < recipe->checks->len; i++) {
        const RecipeCheck *check = recipe->checks->pdata[i];
        g_string_append_printf(out, "%s '%s'\n", check_kind_name(check->kind), check->name);
        describe_commands(out, " ", check->commands);
    }
    describe_notes(out, "not run", recipe->not_run);
    describe_notes(out, "note", recipe->notes);
    return g_string_free(out, FALSE);
}

static void test_fixture(const void *path)
{
    g_autofree char *archive = NULL;
    g_assert_true(g_file_get_contents(path, &archive, NULL, NULL));
    const char *expected = strstr(archive, "== expected\n") + strlen("== expected\n");
    for (int as_on_windows = 0; as_on_windows < 2; as_on_windows++) {
        g_autoptr(Recipe) recipe = archive_recipe(archive, as_on_windows);
        g_autofree char *found = describe(recipe);
        if (!g_str_equal(found, expected)) {
            g_printerr("--- %s gives:\n%s---\n", (const char *)path, found);
            return g_test_fail();
        }
    }
}

static void test_versions(void)
{
    static const char *const rows[][3] = {
        {".nvmrc", "# ours\nv22.1.0\n", "node 22.1.0"},
        {"web/.nvmrc", "lts/iron", "node 20"},
        {".nvmrc", "lts/*", "node *"},
        {".nvmrc", "lts/xyz", "node lts/xyz"},
        {".python-version", "pypy3.10", "python pypy3.10"},
        {".python-version", "cpython@3.12", "python 3.12"},
        {".python-version", "3.12.1/envs/shop", "python 3.12.1"},
        {"rust-toolchain", "nightly-2026-01-01", "rust nightly-2026-01-01"},
        {"rust-toolchain", "1.80.0-x86_64-unknown-linux-gnu", "rust 1.80.0"},
        {".sdkmanrc", "java=17.0.9-amzn", "java 17"},
        {".java-version", "openjdk64-11.0.2", "java 11"},
        {".tool-versions", "nodejs lts-jod\njava graalvm-community-21.0.2\npoetry 1.1.4", "node 22,java 21,poetry 1.8"},
        {".ruby-version", "ruby-3.3.1", "ruby 3.3.1"},
        {".java-version", "1.8", "java 8"},
        {".tool-versions", "nodejs 22.1.0 20 # both\nterraform 1\njava temurin-21.0.2+13", "node 22.1.0,java 21"},
        {"mise.toml", "[env]\ngo = \"x\"\n[tools]\nnode = [\"24\"]\npython = { version = \"3.13\" }",
         "node 24,python 3.13"},
        {"package.json", "{\"packageManager\": \"pnpm@9.1.0+sha512.a\", \"engines\": {\"node\": \">= 18.x\"}}",
         "pnpm 9.1.0,node >=18"},
        {"pyproject.toml", "[project]\nrequires-python = \">=3.13, !=3.13.1, <3.14\"", "python >=3.13 <3.14"},
        {"pyproject.toml", "[project]\nrequires-python = '~=3.10'", "python ^3.10"},
        {"pyproject.toml", "[project]\nrequires-python = '==3.12.*'", "python 3.12"},
        {"pyproject.toml", "[tool.poetry.dependencies]\nrich = \"1\"\npython = \"^3.9\"", "python ^3.9"},
        {"go.mod", "module m\n\ngo 1.22\ntoolchain go1.23.4", "go >=1.23.4,go >=1.22"},
        {"rust-toolchain.toml", "[toolchain]\nchannel = \"1.80\"", "rust 1.80"},
        {"Gemfile", "ruby '~> 3.2.1'", "ruby ~3.2.1"},
        {"composer.json", "{\"require\": {\"php\": \"~7.4|^8.0\"}}", "php ^7.4 || ^8.0"},
        {"pom.xml", "<java.version>17</java.version>", "java >=17"},
        {"pom.xml", "<source>1.5</source>", "java 8"},
        {"pom.xml", "<maven.compiler.source>1.7</maven.compiler.source>", "java >=7,java <=17"},
        {"build.gradle", "sourceCompatibility = JavaVersion.VERSION_1_8", "java 8"},
        {"gradle/wrapper/gradle-wrapper.properties", "distributionUrl=x/gradle-8.5-bin.zip", "gradle 8.5"},
        {"requirements.txt", "Django==4.0.3\npsycopg2-binary==2.9.3 \\\n", "python <3.11"},
        {"requirements.txt", "Django==5.2\nnumpy==1.19.0 ; python_version < '3.9'\nflask>=0.1", ""},
        {"poetry.lock",
         "name = \"pytest\"\noptional = false\nversion = \"5.4.3\"\n\nname = \"pytest\"\nversion = \"4.1\"",
         "python <3.10"},
        {"Pipfile.lock", "{\"default\": {\"pillow\": {\"hashes\": [\"a\"], \"version\": \"==7.0.0\"}}}", "python <3.9"},
        {"not.nvmrc", "22", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GPtrArray) tools = g_ptr_array_new_with_free_func(recipe_tool_free);
        pins_in_file(rows[i][0], rows[i][1], tools);
        g_autoptr(GString) found = g_string_new(NULL);
        for (guint j = 0; j < tools->len; j++) {
            const RecipeTool *wish = tools->pdata[j];
            g_string_append_printf(found, "%s%s %s", j ? "," : "", wish->tool, wish->range);
        }
        g_assert_cmpstr(found->str, ==, rows[i][2]);
    }
}

static char *repeated(const char *start, const char *piece, int times)
{
    GString *text = g_string_new(start);
    for (int i = 0; i < times; i++)
        g_string_append(text, piece);
    return g_string_free(text, FALSE);
}

static char *alias_bomb(void)
{
    GString *text = g_string_new(WORKFLOW "a0: &a0 [x, x]\n");
    for (int i = 1; i < 30; i++)
        g_string_append_printf(text, "a%d: &a%d [*a%d, *a%d, *a%d]\n", i, i, i - 1, i - 1, i - 1);
    return g_string_free(text, FALSE);
}

/* The file is named with the cause, and the other files still count. */
static void test_bad_files(void)
{
    const struct {
        char *archive;
        const char *cause;
    } rows[] = {
        {g_strdup(WORKFLOW "on: push\njobs: [\n  a: 'b\n"), "not YAML"},
        {g_strdup(WORKFLOW "- a list\n"), "no mapping"},
        {g_strdup(WORKFLOW "a: &a [*a]\n"), "alias"},
        {g_strdup(WORKFLOW "name: \xff\n"), "UTF-8"},
        {repeated(WORKFLOW "a: ", "[", 100000), "nested"},
        {repeated(WORKFLOW, "# padding\n", 110000), "large"},
        {alias_bomb(), "aliases"},
        {g_strdup("== .devcontainer.json\n{\"image\": \"x"), "not JSON"},
        {repeated("== compose.yaml\na: ", "{a: ", 1000), "nested"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *bad = rows[i].archive;
        g_autofree char *archive = g_strconcat(bad, "\n== Makefile\ntest:\n\tprove\n", NULL);
        g_autoptr(Recipe) recipe = archive_recipe(archive, false);
        g_assert_cmpuint(recipe->notes->len, ==, 1);
        const RecipeNote *note = recipe->notes->pdata[0];
        g_assert_true(g_str_has_prefix(bad + strlen("== "), note->origin.file));
        g_assert_nonnull(strstr(note->reason, rows[i].cause));
        g_assert_cmpuint(recipe->checks->len, ==, 1);
    }
}

/* Actions that call each other multiply the work without any large file. */
static void test_endless_actions(void)
{
    g_autofree char *action =
        repeated(STEPS "      - uses: ./a\n== a/action.yml\nruns:\n  steps:\n", "    - uses: ./a\n", 200);
    g_autoptr(Recipe) recipe = archive_recipe(action, false);
    g_assert_cmpuint(recipe->checks->len, ==, 0);
    g_assert_nonnull(strstr(((RecipeNote *)recipe->notes->pdata[recipe->notes->len - 1])->reason, "too large"));
}

/* What earlier steps and lines have set reaches a command that runs by itself. */
static void test_script_runs(void)
{
    g_autoptr(Recipe) recipe =
        archive_recipe(STEPS "      - run: |\n"
                             "          PART=one\n"
                             "          echo \"LATE=$PART-$(basename \"$PWD\")\" >> \"$GITHUB_ENV\"\n"
                             "          echo \"$GITHUB_WORKSPACE/bin\" >> $GITHUB_PATH\n"
                             "        working-directory: share\n"
                             "      - env: {DATA: \"${{ github.workspace }}/it's\"}\n"
                             "        shell: bash\n"
                             "        run: |\n"
                             "          export HERE=$PWD\n"
                             "          cd lib\n"
                             "          printf '%s\\n' \"$LATE ${PATH%%:*} $DATA $HERE $PWD\" | ./no-such-test "
                             "2>/dev/null || echo \"$LATE ${PATH%%:*} $DATA $HERE $PWD\"\n",
                       false);
    const RecipeCommand *command = ((RecipeCheck *)recipe->checks->pdata[0])->commands->pdata[0];
    g_autofree char *folder = g_build_filename("/usr", command->folder, NULL);
    g_autofree char *output = NULL;
    g_assert_true(g_spawn_sync(folder, (char *[]){"/bin/bash", "-c", command->script, NULL}, (char *[]){NULL}, 0, NULL,
                               NULL, &output, NULL, NULL, NULL));
    g_assert_cmpstr(output, ==, "one-share /usr/bin /usr/it's /usr /usr/lib\n");
}

static void test_addresses(void)
{
    /* A line of .env.example, what it becomes, and the service. */
    static const char *const rows[][3] = {
        {"U=postgres://a:b@localhost/c", "U=postgres://a:b@localhost/c", "postgres * a:b@:5432/c"},
        {"U=\"postgresql+asyncpg://a:p%40ss@db:5433/c?x=1\" # ours",
         "U=postgresql+asyncpg://a:p%40ss@127.0.0.1:5433/c?x=1", "postgres * a:p@ss@:5433/c"},
        {"U=postgres://a:b@db.example.com/c?sslmode=require", "U=postgres://a:b@127.0.0.1:5432/c",
         "postgres * a:b@:5432/c"},
        {"export U=postgres://<user>:<password>@<host>:<port>/<name>", "U=postgres://postgres@127.0.0.1:5432/app",
         "postgres * postgres:@:5432/app"},
        {"N=c\nU=mysql://root:b@localhost/${N}", "N=c U=mysql://root:b@localhost/c", "mysql * root:b@:3306/c"},
        {"U=redis://cache:6380/2", "U=redis://127.0.0.1:6380/2", "redis * :@:6380/"},
        {"DB_HOST=db\nDB_PORT=3306\nDB_USER=a\nDB_PASS=\nDB_NAME=<name>",
         "DB_HOST=127.0.0.1 DB_PORT=3306 DB_USER=a DB_NAME=app", "mysql * a:@:3306/app"},
        {"DB_HOST=localhost\nDB_ENGINE=sqlite", "DB_HOST=localhost DB_ENGINE=sqlite"},
        {"NODE_ENV=production\nPORT=80\nPATH=/x\nA_API_KEY=your-key\nB=\n# C=1\nD='${B} # d'", "D=${B} # d"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *archive = g_strconcat("== .env.example\n", rows[i][0], NULL);
        g_autoptr(Recipe) recipe = archive_recipe(archive, i % 2);
        g_ptr_array_set_size(recipe->setup, 0);
        g_autofree char *found = describe(recipe);
        g_autofree char *expected = rows[i][2] ? g_strdup_printf("service %s\nenv %s\n", rows[i][2], rows[i][1])
                                               : g_strdup_printf("env %s\n", rows[i][1]);
        g_assert_cmpstr(found, ==, expected);
    }
}

static void test_tox_runs_one_environment(void)
{
    static const char *const rows[][2] = {
        {"py39-a py311-a py311-b py312-b docs lint", "py311-b,lint\n"}, {"py38 py39", "py\n"}, {"unit docs", "\n"}};
    g_autoptr(Recipe) recipe = archive_recipe(STEPS "      - run: tox\n", false);
    const RecipeCommand *command = ((RecipeCheck *)recipe->checks->pdata[0])->commands->pdata[0];
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *script =
            g_strdup_printf("python() { echo 11; }\n"
                            "tox() { if [ $# = 1 ]; then printf '%%s\\n' %s; else echo $TOXENV; fi; }\n%s",
                            rows[i][0], command->script);
        g_autofree char *output = NULL;
        g_assert_true(g_spawn_sync(NULL, (char *[]){"/bin/bash", "-c", script, NULL}, (char *[]){NULL}, 0, NULL, NULL,
                                   &output, NULL, NULL, NULL));
        g_assert_cmpstr(output, ==, rows[i][1]);
    }
}

/* However steps are mixed and joined, nothing that publishes or holds a secret is taken, and the tests are. */
static void test_mixed_steps(void)
{
    static const char *const pieces[] = {"npm ci",
                                         "npm run build",
                                         "npm run lint",
                                         "echo done",
                                         "./tool",
                                         "npm publish",
                                         "npm run ship-it",
                                         "git push origin",
                                         "codecov",
                                         "echo ${{ secrets.KEY }}",
                                         "./tool ${{ secrets.KEY }}"};
    static const char *const joins[] = {" && ", "; ", "\n          ", " || ", " | ", "\n      - run: |\n          "};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) archive =
            g_string_new("== package.json\n{\"scripts\": {\"ship-it\": \"npm publish\"}}\n" STEPS
                         "      - run: |\n          npm test\n          true");
        for (int i = g_rand_int_range(random, 1, 8); i > 0; i--)
            g_string_append_printf(archive, "%s%s", joins[g_rand_int_range(random, 0, G_N_ELEMENTS(joins))],
                                   pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(Recipe) recipe = archive_recipe(archive->str, false);
        g_ptr_array_set_size(recipe->notes, 0);
        g_ptr_array_set_size(recipe->not_run, 0);
        g_autofree char *found = describe(recipe);
        g_assert_nonnull(strstr(found, "npm test"));
        g_assert_false(MATCHES(found, "publish|ship-it|push|codecov|secrets"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GDir) folder = g_dir_open(FIXTURES, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *test = g_strconcat("/declared/fixture/", name, NULL);
        /* What a fuzzer has found is only replayed. */
        if (g_str_has_suffix(name, ".txt"))
            g_test_add_data_func_full(test, g_build_filename(FIXTURES, name, NULL), test_fixture, g_free);
    }
    g_test_add_func("/declared/versions", test_versions);
    g_test_add_func("/declared/bad-files", test_bad_files);
    g_test_add_func("/declared/endless-actions", test_endless_actions);
    g_test_add_func("/declared/script-runs", test_script_runs);
    g_test_add_func("/declared/addresses", test_addresses);
    g_test_add_func("/declared/tox", test_tox_runs_one_environment);
    g_test_add_func("/declared/mixed-steps", test_mixed_steps);
    return g_test_run();
}
