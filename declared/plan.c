#include "declared/plan.h"

#include "base/embed.h"
#include "declared/expression.h"
#include "declared/services.h"

extern const EmbeddedFile declared_scripts[];

enum { MAX_COMMANDS = 100, MAX_SCRIPT = 1 << 15, MAX_ENV = 1 << 14 };

#define PIP_INSTALL "pip[\\d.]*(?: -\\S+(?: [^-\\s]\\S*)?)* install\\b"

struct Shell {
    char *folder; /* NULL before the first script */
    GString *state;
    json_t *exported; /* has each variable that `state` sets from a script's `env` */
};

/* One script on its way into a plan. */
typedef struct {
    Plan *plan;
    const Script *script;
    char *folder;
    GString *state; /* the statements so far that changed the shell */
    json_t *exported, *env;
    GPtrArray *withheld; /* variables whose value is not known */
    const char *suspect; /* why only the well-known commands of this script are taken, or NULL */
} Walk;

static void planned_free(void *data)
{
    Planned *planned = data;
    recipe_command_free(planned->command);
    g_free(planned->doubt);
    g_free(planned);
}

Plan *plan_new(Reader *reader, const char *name, Place place)
{
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){reader,
                   text_one_line(name, 80),
                   place,
                   .commands = g_ptr_array_new_with_free_func(planned_free),
                   .wishes = wishes_new(),
                   .services = g_ptr_array_new_with_free_func(recipe_service_free),
                   .packages = g_ptr_array_new_with_free_func(recipe_package_free),
                   .notes = g_ptr_array_new_with_free_func(recipe_note_free),
                   .exported = json_object(),
                   .prelude = g_string_new(NULL)};
    return plan;
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    GPtrArray *lists[] = {plan->commands, plan->wishes, plan->services, plan->packages, plan->notes};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    json_decref(plan->exported);
    g_string_free(plan->prelude, TRUE);
    g_free(plan->name);
    g_free(plan->doubt);
    g_free(plan->blocked);
    g_free(plan);
}

void plan_refuse(Plan *plan, Role role, const char *subject, const char *reason, bool is_check, Place place)
{
    note_add(plan->notes, place, subject, reason, is_check);
    plan->publishes |= role == ROLE_PUBLISH;
    plan->compares_with_git |= g_str_equal(reason, REASON_GIT);
    char **slot = role == ROLE_BLOCK ? &plan->blocked : role == ROLE_DOUBT ? &plan->doubt : NULL;
    if (slot && !*slot)
        *slot = g_strdup_printf("at line %d %s", place.line, reason);
}

void plan_lack_service(Plan *plan, const char *name, Place place)
{
    g_autofree char *reason = g_strdup_printf(REASON_DOCKER " for the service %.100s", name);
    plan_refuse(plan, ROLE_DOUBT, name, reason, false, place);
}

void plan_wish(Plan *plan, const char *tool, const char *version, Place place)
{
    if (version && !expression_is_resolved(version))
        version = NULL;
    plan->has_odd_tool |= !wish_add(plan->wishes, tool, version, RANK_CHECKS, place);
}

static void take_env(Walk *walk)
{
    const char *name;
    json_t *value;
    size_t size = 0;
    json_object_foreach (walk->script->env, name, value) {
        const char *text = json_string_value(value);
        size += strlen(name) + strlen(text);
        /* Another release of the compiler warns of other things. */
        if (variable_is_workspaces_own(name) || MATCHES(text, "^(-D ?|--deny[ =])warnings$"))
            continue;
        if (!expression_is_resolved(text) || size > MAX_ENV) {
            g_ptr_array_add(walk->withheld, (char *)name);
        } else if (strstr(text, "${GITHUB_WORKSPACE}")) {
            if (json_object_get(walk->exported, name))
                continue;
            json_object_set(walk->exported, name, json_true());
            g_autofree char *quoted = g_shell_quote(text);
            g_autoptr(GString) line = g_string_new(quoted);
            text_replace(line, "${GITHUB_WORKSPACE}", "'\"$GITHUB_WORKSPACE\"'");
            g_string_append_printf(walk->state, "export %s=%s\n", name, line->str);
        } else if (!g_str_has_prefix(text, "${") || strncmp(text + 2, name, strlen(name)) != 0) {
            json_object_set(walk->env, name, value);
        }
    }
    services_localize(walk->plan->services, walk->env);
}

static const char *lack_in(const Walk *walk, const char *text)
{
    if (!expression_is_resolved(text))
        return strstr(text, SECRET_MARK) ? REASON_SECRET : REASON_UNKNOWN_VALUE;
    for (const char *at = text; (at = strchr(at, '$'));) {
        at += 1 + (at[1] == '{');
        g_autofree char *name = g_strndup(at, strspn(at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"));
        if (g_ptr_array_find_with_equal_func(walk->withheld, name, g_str_equal, NULL))
            return strstr(json_get_text(walk->script->env, name, ""), SECRET_MARK) ? REASON_SECRET
                                                                                   : REASON_UNKNOWN_VALUE;
    }
    return NULL;
}

static char *enter(const char *folder)
{
    g_autofree char *quoted = g_shell_quote(folder);
    return g_strdup_printf("cd \"$GITHUB_WORKSPACE\"/%s\n", quoted);
}

/* Told of no environment, by an option or a plug-in, tox runs those of every Python. */
static const char *tox_prelude(const Walk *walk, const char *text)
{
    bool runs_all =
        MATCHES(text, "^(python3? -m )?tox( run| r)?( -[vqr]+| --skip-missing\\S*( true| false)?)*( -- .*)?$") &&
        !json_object_get(walk->env, "GITHUB_ACTIONS");
    return runs_all ? embedded_find(declared_scripts, "tox.sh")->data : "";
}

static char *whole_script(const Walk *walk, const char *text)
{
    g_autofree char *body =
        g_strconcat(walk->plan->prelude->str, walk->state->str, tox_prelude(walk, text), text, "\n", NULL);
    GString *script = g_string_new(walk->script->pipefail ? "set -eo pipefail\n" : "set -e\n");
    if (MATCHES(body, "GITHUB_|RUNNER_")) {
        g_string_append(script, "GITHUB_WORKSPACE=.");
        for (const char *slash = walk->folder; slash && !g_str_equal(walk->folder, "."); slash = strchr(slash + 1, '/'))
            g_string_append(script, "/..");
        g_string_append_printf(script, "\n%s", embedded_find(declared_scripts, "runner.sh")->data);
    }
    return g_string_free(g_string_append(script, body), FALSE);
}

/* A runner is thrown away after its job. A workspace is not: its commands run again, and its edits are pushed. */
static char *suit_to_workspace(const Walk *walk, const char *text)
{
    static const struct {
        const char *pattern, *replacement, *if_present;
    } changes[] = {
        {"\\bmkdir (?!-)", "mkdir -p "},
        {"\\bgo mod tidy(?: -(?!diff)\\S+)*$", "go mod download"},
        {"^npx(?: -y| --yes)? npm(?:@\\S+)? ", "npm "},
        {"^php composer\\.phar ", "composer "},
        {"^php\\d\\.\\d+ ", "php "},
        {"^npm (i|install)((?: -\\S+)* [^-\\s])(?!.*(?: -g| --global))(?<!-g .|--global .)", "npm \\1 --no-save\\2"},
        {"^composer update\\b", "composer install", "composer.lock"},
        {"(" PIP_INSTALL ".*?) --(?:user|system|break-system-packages)\\b", "\\1"},
        /* Tests must see the thread's edits, not a copy. */
        {"(" PIP_INSTALL ".*?)(?<! -e| --editable) (['\"]?\\.(?:\\[[^]]*\\])?['\"]?)(?= |$)", "\\1 -e \\2"},
        /* Several jobs share one environment. */
        {"^uv sync\\b(?!.*--inexact)", "uv sync --inexact"},
        /* uv would download a Python of its own. */
        {" --(?:python-preference[ =]only-managed|managed-python)\\b", ""},
        {"^(uv tool install\\b.*?) (?:--python|-p)[ =]\\S+", "\\1"},
        /* The wrappers download from hosts that are no registry. */
        {"(?<!\\+x |[0-7]{3} )(?:\\b(?:ba)?sh +)?(?<![\\w./])\\./(gradle|mvn)w(?![\\w.])", "\\1"},
        {"^sudo (?:-i?u postgres|su postgres -c) (?=psql|createdb|createuser)", "PGUSER=postgres PGHOST=127.0.0.1 "},
        {"^(?:sudo(?: -E)?(?= (?:npm|pip|gem|python))|xvfb-run(?: -a| --auto-servernum)?) (?!-)", ""},
    };
    static GRegex *compiled[G_N_ELEMENTS(changes)];
    char *changed = g_strdup(text);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        if (g_once_init_enter(&compiled[i]))
            g_once_init_leave(&compiled[i], g_regex_new(changes[i].pattern, 0, 0, NULL));
        if (!g_regex_match(compiled[i], changed, 0, NULL) ||
            (changes[i].if_present && !reader_has(walk->plan->reader, walk->folder, changes[i].if_present)))
            continue;
        g_autofree char *old = changed;
        changed = g_regex_replace(compiled[i], old, -1, 0, changes[i].replacement, 0, NULL) ?: g_strdup(old);
    }
    return changed;
}

static void change_shell(Walk *walk, const Statement *statement)
{
    char **words = statement->simple ? statement->commands->pdata[statement->commands->len - 1] : NULL;
    g_autofree char *next = NULL;
    if (words && MATCHES(words[0], "^(cd|pushd)$") && words[1] && !g_str_equal(words[1], "-"))
        next = path_in_repository(walk->folder, words[1]);
    else if (words && MATCHES(statement->text, "^(popd|cd -$)"))
        next = g_strdup(walk->script->folder);
    /* The project's environment is already the one on PATH. */
    if (MATCHES(statement->text, "^(source|\\.) \"?\\$(VENV|HOME/\\.(cargo|poetry)/env)"))
        return;
    if (!next) {
        g_string_append_printf(walk->state, "%s\n", statement->text);
        return;
    }
    if (walk->state->len > 0) {
        g_autofree char *before = enter(walk->folder), *after = enter(next);
        g_string_append(g_string_prepend(walk->state, before), after);
    }
    g_free(walk->folder);
    walk->folder = g_steal_pointer(&next);
}

static void export_to_job(Walk *walk, const Statement *statement)
{
    char **words = statement->commands->pdata[statement->commands->len - 1];
    g_autofree char *name = strstr(statement->text, "GITHUB_ENV") ? CAPTURE(words[1], "\\A(\\w+)=") : NULL;
    bool is_literal = name && statement->simple && g_str_equal(words[0], "echo") && !words[2] && !strchr(words[1], '$');
    /* take_env knows a value that only the prelude can work out by its form. */
    g_autofree char *reference = g_strdup_printf("${%s}", name ?: "");
    if (name)
        json_object_set_new(walk->plan->exported, name,
                            json_text(is_literal ? words[1] + strlen(name) + 1 : reference));
    if (is_literal || lack_in(walk, statement->text) || (name && variable_is_workspaces_own(name)))
        return;
    g_autofree char *move = enter(walk->folder);
    g_autofree char *script = g_strconcat(move, walk->state->str, statement->text, NULL);
    g_autofree char *quoted = g_shell_quote(script);
    if (walk->plan->prelude->len <= MAX_SCRIPT)
        g_string_append_printf(walk->plan->prelude, "take_exports %s\n", quoted);
}

static bool edits_tracked_file(const Walk *walk, const Statement *statement)
{
    Reader *reader = walk->plan->reader;
    bool edits = false;
    for (guint i = 0; i < statement->writes->len; i++)
        edits |= reader_has(reader, walk->folder, statement->writes->pdata[i]);
    for (guint i = 0; i < statement->commands->len; i++) {
        char **words = statement->commands->pdata[i];
        bool removes = MATCHES(words[0], "^(rm|mv)$"), copies = g_str_equal(words[0], "cp");
        for (char **word = words + 1; *word && (removes || copies); word++) {
            g_autofree char *path = path_in_repository(walk->folder, *word);
            bool is_target = !word[1] && !g_str_equal(words[0], "rm");
            edits |= is_target ? reader_text(reader, path) != NULL : removes && reader_has(reader, walk->folder, *word);
        }
    }
    return edits;
}

static bool writes_to(const Statement *statement, const GRegex *target)
{
    for (guint i = 0; i < statement->writes->len; i++)
        if (g_regex_match(target, statement->writes->pdata[i], 0, NULL))
            return true;
    return false;
}

static void add_command(Walk *walk, const char *text, const Verdict *verdict, Place place)
{
    Plan *plan = walk->plan;
    g_autofree char *script = whole_script(walk, text);
    if (plan->commands->len >= MAX_COMMANDS || strlen(script) > MAX_SCRIPT ||
        !reader_spend(plan->reader, strlen(script) + json_weight(walk->env)))
        return plan_refuse(plan, ROLE_BLOCK, text, "the job is too long", verdict->role >= ROLE_LINT, place);
    RecipeCommand *command = g_new(RecipeCommand, 1);
    /* A database's client fails if what it creates is there already. */
    *command = (RecipeCommand){
        g_strdup(text),
        g_steal_pointer(&script),
        g_strdup(walk->folder),
        json_deep_copy(walk->env),
        g_strdup(verdict->family ?: ""),
        .may_fail = walk->script->may_fail ||
                    (verdict->role == ROLE_FILES && MATCHES(text, "\\b(psql|createdb|createuser|mysql|ln) ")),
        .origin = origin_of(place)};
    Planned *planned = g_new(Planned, 1);
    *planned = (Planned){command, verdict->role, g_strdup(walk->script->has_own_secret ? REASON_SECRET : plan->doubt)};
    g_ptr_array_add(plan->commands, planned);
    for (const char *const *tool = verdict->tools; *tool; tool++)
        plan_wish(plan, *tool, NULL, place);
}

/* Adds what the statement's place in its script says. */
static Verdict judge(const Walk *walk, const Statement *statement, GPtrArray *supplied)
{
    Verdict verdict = verdict_of(walk->plan->reader, statement, walk->folder, walk->env, supplied);
    Role named = walk->script->name ? role_of_name(walk->script->name) : ROLE_UNKNOWN;
    if (verdict.role == ROLE_UNKNOWN && named != ROLE_UNKNOWN) {
        verdict.role = verdict.work = named;
        verdict.reason = named == ROLE_PUBLISH ? REASON_PUBLISH : "it makes documents or timings";
    }
    /* `test -f dist/index.js` and `grep -q` are checks where their step says so. */
    if (verdict.role == ROLE_NOISE && statement->simple && MATCHES(statement->text, "^(test|\\[|grep) "))
        verdict.role = verdict.work = named == ROLE_TEST || named == ROLE_LINT ? named : ROLE_UNKNOWN;
    if (verdict.role == ROLE_NOISE && writes_to(statement, REGEX("^(?!\\$\\{?GITHUB_(?!WORK)|/(?!tmp))", 0)))
        verdict.role = ROLE_FILES;
    if (verdict.role < ROLE_OMIT && statement->background && verdict.role >= ROLE_UNKNOWN)
        return (Verdict){ROLE_DOUBT, .reason = REASON_SERVER};
    if (verdict.role >= ROLE_FILES && verdict.role < ROLE_OMIT &&
        MATCHES(statement->text, "\\.whl\\b|(install|^tar \\w*x\\w*) .*(\\bdist/|\\*\\.(tgz|tar))"))
        return (Verdict){ROLE_BLOCK, verdict.work, .reason = "it tests a built package, not the checkout"};
    if (verdict.role >= ROLE_FILES && verdict.role < ROLE_OMIT && edits_tracked_file(walk, statement))
        return (Verdict){ROLE_BLOCK, verdict.work, .reason = REASON_EDITS};
    return verdict;
}

/* What a command takes for granted on a runner. */
static void add_consequences(Walk *walk, const Statement *statement, Place place)
{
    Plan *plan = walk->plan;
    g_autofree char *packages = CAPTURE(statement->text, "(?:^|xargs.* )(shellcheck|yamllint) ");
    if (!packages && MATCHES(statement->text, "^(autoreconf|\\./autogen\\.sh)"))
        packages = g_strdup("autoconf automake libtool");
    g_autofree char *install = g_strconcat("apt-get install ", packages, NULL);
    if (packages)
        plan_supply(plan, install, walk->folder, place);
    if (MATCHES(statement->text, "\\bgo install ") && !strstr(plan->prelude->str, "GOPATH"))
        g_string_append(plan->prelude, "PATH=$PATH:$(go env GOPATH)/bin\n");
    /* An environment that is named for a Python needs that one. */
    g_autofree char *minor = CAPTURE(statement->text, "\\btox\\b.* -e ?(?:py)?3\\.?(\\d+)\\b");
    g_autofree char *python = g_strconcat("3.", minor, NULL);
    if (minor)
        plan_wish(plan, "python", python, place);
    plan->has_odd_tool |= MATCHES(statement->text, "\\btox\\b.* -e ?(pypy|graalpy|3\\.\\d+t)");
    /* These plug-ins choose tox's environments only where they see CI. */
    if (MATCHES(statement->text, "install .*tox-gh"))
        json_object_set_new(plan->exported, "GITHUB_ACTIONS", json_string("true"));
}

static void add_statement(Walk *walk, const Statement *statement, Place place)
{
    Plan *plan = walk->plan;
    g_autoptr(GPtrArray) supplied = g_ptr_array_new_with_free_func(g_free);
    Verdict verdict = judge(walk, statement, supplied);
    bool is_check = verdict.work >= ROLE_LINT;
    const char *lack = lack_in(walk, statement->text);
    if (verdict.role <= ROLE_STATE && statement->commands->len > 0 &&
        writes_to(statement, REGEX("GITHUB_(ENV|PATH)", 0)))
        return export_to_job(walk, statement);
    /* A function's definition looks like the commands in it. */
    bool defines = MATCHES(statement->text, "^(function \\w+|[\\w-]+ *\\(\\))");
    bool only_tells_ci = statement->simple && MATCHES(statement->text, "^(echo|printf) ") &&
                         writes_to(statement, REGEX("GITHUB_(OUTPUT|STEP_SUMMARY)", 0));
    if ((verdict.role == ROLE_NOISE && !defines) || only_tells_ci)
        return;
    if (verdict.role == ROLE_SUPPLIED || (verdict.role == ROLE_UNKNOWN && supplied->len > 0)) {
        for (guint i = 0; i < supplied->len; i++)
            plan_supply(plan, supplied->pdata[i], walk->folder, place);
        return;
    }
    if (verdict.role >= ROLE_OMIT)
        return plan_refuse(plan, verdict.role, statement->text, verdict.reason, is_check, place);
    if (!lack && walk->suspect && verdict.role != ROLE_STATE && verdict.role < ROLE_INSTALL)
        lack = walk->suspect;
    if (!lack && walk->script->has_own_secret && verdict.role == ROLE_UNKNOWN)
        lack = REASON_SECRET;
    if (lack)
        return plan_refuse(plan,
                           is_check                     ? ROLE_OMIT
                           : verdict.role == ROLE_STATE ? ROLE_BLOCK
                                                        : ROLE_DOUBT,
                           statement->text, lack, is_check, place);
    if (plan->blocked)
        return is_check ? plan_refuse(plan, ROLE_OMIT, statement->text, plan->blocked, true, place) : (void)0;
    if (verdict.role == ROLE_STATE || defines)
        return change_shell(walk, statement);
    add_command(walk, statement->text, &verdict, place);
    add_consequences(walk, statement, place);
}

static const char *find_suspicion(const Walk *walk, const GPtrArray *statements)
{
    g_autoptr(GPtrArray) supplied = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < statements->len; i++)
        if (verdict_of(walk->plan->reader, statements->pdata[i], walk->folder, walk->env, supplied).role ==
            ROLE_PUBLISH)
            return REASON_PUBLISH;
    return lack_in(walk, walk->script->text);
}

Shell *shell_new(void)
{
    return g_memdup2(&(Shell){NULL, g_string_new(NULL), json_object()}, sizeof(Shell));
}

void shell_free(Shell *shell)
{
    g_free(shell->folder);
    g_string_free(shell->state, TRUE);
    json_decref(shell->exported);
    g_free(shell);
}

void plan_add_script(Plan *plan, const Script *script)
{
    g_autoptr(Shell) own = script->shell ? NULL : shell_new();
    Shell *shell = script->shell ?: own;
    GString *state = shell->state;
    json_auto_t *env = json_object();
    g_autoptr(GPtrArray) withheld = g_ptr_array_new();
    Walk walk = {plan, script,  g_steal_pointer(&shell->folder) ?: g_strdup(script->folder), state, shell->exported,
                 env,  withheld};
    take_env(&walk);
    g_autoptr(GPtrArray) statements = shell_split(script->text);
    walk.suspect = find_suspicion(&walk, statements);
    /* The lines of a block begin below its key. */
    int first_line = script->place.line + (statements->len > 1 && strchr(script->text, '\n'));
    for (guint i = 0; i < statements->len && state->len <= MAX_SCRIPT; i++) {
        const Statement *written = statements->pdata[i];
        g_autofree char *text = suit_to_workspace(&walk, written->text);
        g_autoptr(GPtrArray) suited = shell_split(text);
        for (guint j = 0; j < suited->len; j++)
            add_statement(&walk, suited->pdata[j], (Place){script->place.file, first_line + written->line});
    }
    shell->folder = walk.folder;
}
