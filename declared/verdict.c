#include "declared/verdict.h"

#include "declared/targets.h"
#include "workspace/lanes/survey.h"

enum { MAX_DEPTH = 4, MAX_LOOKUPS = 40, MAX_BODY = 1 << 15, COMMAND_COST = 1000 };

typedef struct {
    Reader *reader;
    const char *folder;
    int depth;
    int *lookups; /* left for this statement */
    GPtrArray *supplied;
    const json_t *env;
} Judge;

/* A program that runs what the repository has given a name. */
typedef struct {
    const char *program;
    const char *bodies; /* target_body's runner, or NULL if they are not read */
    const char *family, *tool;
    Role by_default; /* when it is given no name */
} Runner;

static const Runner runners[] = {
    {"npm", "npm", "node", "node"},
    {"pnpm", "npm", "node", "pnpm"},
    {"yarn", "npm", "node", "yarn"},
    {"bun", "npm", "node", "bun"},
    {"run-s", "npm", "node"},
    {"run-p", "npm", "node"},
    {"npm-run-all", "npm", "node"},
    {"turbo", NULL, "node"},
    {"nx", NULL, "node"},
    {"lerna", NULL, "node"},
    {"composer", "composer", "php", "composer"},
    {"make", "make", .by_default = ROLE_BUILD},
    {"just", "just", .tool = "just"},
    {"task", .tool = "task"},
    {"deno", NULL, "deno", "deno"},
    {"rake", NULL, "ruby", "ruby"},
    {"tox", NULL, "python", "python", ROLE_TEST},
    {"nox", NULL, "python", "python", ROLE_TEST},
    {"hatch", NULL, "python", "hatch"},
    {"poe", NULL, "python"},
    {"invoke", NULL, "python"},
};

static void add_tool(Verdict *verdict, const char *tool)
{
    guint count = g_strv_length((GStrv)verdict->tools);
    if (tool && count < VERDICT_MAX_TOOLS && !g_strv_contains(verdict->tools, tool))
        verdict->tools[count] = tool;
}

static Verdict verdict_with(Role role, const char *reason)
{
    return (Verdict){role, role >= ROLE_OMIT ? ROLE_NOISE : role, .reason = reason};
}

static void combine(Verdict *whole, Verdict part)
{
    if (part.family && (part.work > whole->work || (part.work == whole->work && !whole->family)))
        whole->family = part.family;
    whole->work = MAX(whole->work, part.work);
    if (part.role > whole->role) {
        whole->role = part.role;
        whole->reason = part.reason;
    }
    for (const char **tool = part.tools; *tool; tool++)
        add_tool(whole, *tool);
}

static Verdict judge_statement(Judge judge, const Statement *statement);

static Verdict judge_body(Judge judge, const char *body)
{
    Verdict whole = {0};
    if (!body || ++judge.depth > MAX_DEPTH || strlen(body) > MAX_BODY)
        return verdict_with(ROLE_UNKNOWN, NULL);
    g_autoptr(GPtrArray) statements = shell_split(body);
    for (guint i = 0; i < statements->len; i++)
        combine(&whole, judge_statement(judge, statements->pdata[i]));
    return whole;
}

/* A body cannot be run in part. Its tests count unless it publishes or cannot run, since the rest is often optional. */
static Verdict judge_named(Judge judge, const char *name, const char *body)
{
    guint supplied = judge.supplied->len;
    Verdict verdict = judge_body(judge, body);
    /* In a list of tox's environments, one that is named for Python runs the tests. */
    Role named = MATCHES(name, "^(?=.*,)(.*,)?(py[\\d.]*|3\\.\\d+)(,|$)") ? ROLE_TEST : role_of_name(name);
    bool lacks_docker = g_strcmp0(verdict.reason, REASON_DOCKER) == 0;
    if (verdict.role == ROLE_PUBLISH || named == ROLE_PUBLISH)
        return verdict_with(ROLE_PUBLISH, REASON_PUBLISH);
    if (named == ROLE_TEST && body && MATCHES(body, "\\A" PLACEHOLDER_SCRIPT))
        return verdict_with(ROLE_OMIT, "it only says that there are no tests");
    if (named == ROLE_OMIT)
        return verdict_with(ROLE_OMIT, "it makes documents or timings");
    if (verdict.role < ROLE_OMIT && named != ROLE_TEST && MENTIONS(name, "bump|(write|set|update).*version"))
        return verdict_with(ROLE_OMIT, REASON_EDITS);
    /* A script that equips the runner is replaced, like the commands in it. */
    if (judge.supplied->len > supplied && verdict.work < ROLE_PREPARE && named < ROLE_BUILD &&
        verdict.role < ROLE_BLOCK)
        return verdict_with(ROLE_SUPPLIED, NULL);
    if (named == ROLE_TEST ||
        (verdict.work == ROLE_TEST && (named == ROLE_UNKNOWN || named == ROLE_BUILD) && !g_str_equal(name, "all"))) {
        bool uploads = verdict.reason && strstr(verdict.reason, "uploads");
        bool runs =
            verdict.role < ROLE_OMIT || (verdict.work >= ROLE_UNKNOWN && !lacks_docker && !uploads &&
                                         !(verdict.work < ROLE_TEST && MATCHES(verdict.reason, "needs a|browser")));
        verdict.role = runs ? ROLE_TEST : verdict.role == ROLE_BLOCK ? ROLE_OMIT : verdict.role;
        verdict.work = ROLE_TEST;
        return verdict;
    }
    if (named != ROLE_UNKNOWN && !(named == ROLE_PREPARE && verdict.work == ROLE_INSTALL))
        verdict.work = named;
    else if (verdict.work < ROLE_UNKNOWN && verdict.role != ROLE_OMIT)
        verdict.work = ROLE_UNKNOWN;
    if (verdict.role < ROLE_OMIT || ((named == ROLE_INSTALL || named == ROLE_PREPARE) && verdict.role < ROLE_BLOCK))
        verdict.role = verdict.work;
    return verdict;
}

static Verdict judge_command(Judge judge, const char *const *words);

/* A bare `make` builds, unless its first target only installs. */
static Verdict judge_default(Judge judge, const Runner *runner, const char *folder)
{
    bool looks = runner->by_default == ROLE_BUILD && --*judge.lookups >= 0;
    g_autofree char *body = looks ? target_body(judge.reader, runner->bodies, folder, "", NULL) : NULL;
    Verdict first = judge_body(judge, body);
    return first.role == ROLE_INSTALL || first.role == ROLE_PUBLISH
               ? first
               : verdict_with(runner->by_default ?: ROLE_UNKNOWN, NULL);
}

/* Whether the settings of tox or nox run pre-commit. */
static bool lints_with_hooks(Judge judge)
{
    static const char *const files[] = {"tox.ini", "tox.toml", "noxfile.py", "pyproject.toml"};
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_in_repository(judge.folder, files[i]);
        const char *text = reader_text(judge.reader, path) ?: "";
        found |= reader_spend(judge.reader, strlen(text)) && MATCHES(text, "(pre.commit|prek)[\"',\\s]+run");
    }
    return found;
}

/* `words` follow the runner's name. Only make and just take several names. */
static Verdict judge_runner(Judge judge, const Runner *runner, char **words)
{
    g_autofree char *folder = g_strdup(judge.folder);
    bool takes_several = MATCHES(runner->program, "^(make|just|run-.|npm-run-all|turbo|nx|task)$"), named = false;
    bool is_elsewhere = false;
    Verdict verdict = {0};
    for (; *words && !g_str_equal(*words, "--") && (takes_several || !named); words++) {
        if (words[1] && MATCHES(*words, "^(-C|--prefix|--dir|--cwd|--directory)$")) {
            g_autofree char *outer = g_steal_pointer(&folder);
            folder = path_in_repository(outer, *++words) ?: g_strdup(outer);
        } else if (words[1] && MATCHES(*words, "^(--filter|-F|-w|--workspace|workspace|-f|-c|--python)$") &&
                   !(g_str_equal(*words, "-w") && g_str_equal(runner->program, "pnpm")) &&
                   !(g_str_equal(*words, "-f") && runner->by_default == ROLE_TEST)) {
            is_elsewhere = *++words;
        } else if (!MATCHES(*words, "^(-|\\d+$|\\$|\\w+=|(run|run-script|run-many|task|workspaces|foreach)$)")) {
            judge.folder = folder;
            bool looks = runner->bodies && !is_elsewhere && --*judge.lookups >= 0;
            g_autofree char *body = looks ? target_body(judge.reader, runner->bodies, folder, *words, NULL) : NULL;
            /* pnpm, Yarn and Bun also run the programs of packages. */
            g_autofree char *rest = g_strjoinv(" ", words);
            bool is_program = !body && g_strcmp0(runner->bodies, "npm") == 0 && !g_str_equal(*words, "test") &&
                              (program_find(rest) || MATCHES(*words, "^(node|tsx|ts-node)$")) &&
                              ++judge.depth <= MAX_DEPTH;
            Verdict part =
                is_program ? judge_command(judge, (const char *const *)words) : judge_named(judge, *words, body);
            bool is_test = runner->by_default == ROLE_TEST || (*runner->program == 'm' && g_str_equal(*words, "check"));
            combine(&verdict, part.role == ROLE_UNKNOWN && is_test ? verdict_with(ROLE_TEST, NULL) : part);
            named = true;
        }
    }
    if (!named)
        verdict = judge_default(judge, runner, folder);
    if (runner->by_default == ROLE_TEST && verdict.role == ROLE_LINT && lints_with_hooks(judge))
        verdict = (Verdict){ROLE_OMIT, ROLE_LINT, .reason = REASON_HOOKS};
    verdict.family = runner->family ?: verdict.family;
    add_tool(&verdict, runner->tool);
    return verdict;
}

/* A file of the repository's, or a program that is not known. */
static Verdict judge_other(Judge judge, char **words)
{
    bool is_interpreted = words[1] && MATCHES(words[0], "^(node|tsx|ts-node|ruby|perl|lua)$");
    const char *file = words[is_interpreted];
    g_autofree char *path = path_in_repository(judge.folder, file);
    g_autofree char *in_bin = g_strconcat("bin/", file, NULL);
    g_autofree char *other = path_in_repository(judge.folder, in_bin);
    bool looks = !is_interpreted && !MATCHES(file, "\\.(?!sh$|bash$)\\w+$") && --*judge.lookups >= 0;
    const char *text = looks ? reader_text(judge.reader, path) ?: reader_text(judge.reader, other) : NULL;
    bool is_shell = text && (!g_str_has_prefix(text, "#!") || MATCHES(text, "\\A.*sh\\b"));
    g_autofree char *name = g_path_get_basename(file);
    Verdict verdict = judge_named(judge, name, is_shell ? text : NULL);
    /* As in `./x.py test`, or `tests/run`. */
    const char *hint = words[is_interpreted + 1];
    hint = hint && MATCHES(hint, "^[a-z:-]+$") && *hint != '-' ? hint : file;
    if (verdict.role == ROLE_UNKNOWN && role_of_name(hint) != ROLE_UNKNOWN)
        verdict = judge_named(judge, hint, NULL);
    if (is_interpreted && MATCHES(words[0], "node|tsx"))
        verdict.family = "node";
    return verdict;
}

static Verdict judge_line(Judge judge, const char *line)
{
    const Program *program = program_find(line);
    if (program) {
        Verdict verdict = verdict_with(program->role, program->reason);
        if (program->role == ROLE_SUPPLIED)
            g_ptr_array_add(judge.supplied, g_strdup(line));
        verdict.family = program->family;
        if (program->role == ROLE_OMIT && MATCHES(line, "^(cargo|playwright|cypress) .*(test|tarpaulin|llvm-cov|run)"))
            verdict.work = ROLE_TEST;
        add_tool(&verdict, program->tool);
        return verdict;
    }
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(runners); i++)
        if (g_str_equal(runners[i].program, words[0]))
            return judge_runner(judge, &runners[i], words + 1);
    return judge_other(judge, words);
}

/* A job may name its program in a variable, as in `$CARGO test`. */
static GStrv with_program_named(const json_t *env, const char *const *words)
{
    g_autofree char *name = CAPTURE(words[0], "\\A\\$(?|\\{(\\w+)\\}|(\\w+))\\z");
    const char *value = name ? json_get_text(env, name, "") : "";
    bool is_plain = MATCHES(value, "\\A[\\w./+-]{1,100}( [\\w./+=-]{1,100}){0,9}\\z");
    g_auto(GStrv) program = g_strsplit(is_plain ? value : "", " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)program);
    g_strv_builder_addv(builder, (const char **)words + is_plain);
    return g_strv_builder_end(builder);
}

static Verdict judge_command(Judge judge, const char *const *words)
{
    if (!reader_spend(judge.reader, COMMAND_COST))
        return verdict_with(ROLE_BLOCK, "there is too much to read");
    if (MATCHES(words[0], "^(ba)?sh$") && words[1] && MATCHES(words[1], "^-\\w*c$") && words[2])
        return judge_body(judge, words[2]);
    const Program *wrapper = NULL;
    g_autofree char *line = program_line(words, &wrapper);
    /* A variable before a program is most often a folder or a wrapper: `${PREFIX}pytest`. Not so in `$TOOL test`. */
    g_autofree char *bare = CAPTURE(line, "\\A(?:\\$\\{\\w+\\}|\\$\\w+ ) ?(?!test(?: (?!-[a-z] )|$))([a-z].*)");
    Verdict verdict = *line ? judge_line(judge, bare ?: line) : verdict_with(ROLE_STATE, NULL);
    if (wrapper && verdict.role != ROLE_INSTALL)
        verdict.family = verdict.family ?: wrapper->family;
    add_tool(&verdict, wrapper ? wrapper->tool : NULL);
    add_tool(&verdict, g_str_has_prefix(line, "uv ") ? "uv" : NULL);
    if (g_str_equal(words[0], "sudo") && verdict.role >= ROLE_FILES && verdict.role < ROLE_OMIT)
        return verdict_with(ROLE_DOUBT, "it needs root");
    return verdict;
}

static Verdict judge_statement(Judge judge, const Statement *statement)
{
    Verdict verdict = {0};
    reader_spend(judge.reader, strlen(statement->text));
    for (guint i = 0; i < statement->commands->len; i++) {
        g_auto(GStrv) words = with_program_named(judge.env, statement->commands->pdata[i]);
        combine(&verdict, judge_command(judge, (const char *const *)words));
    }
    return verdict;
}

Verdict verdict_of(Reader *reader, const Statement *statement, const char *folder, const json_t *env,
                   GPtrArray *supplied)
{
    return judge_statement((Judge){reader, folder, 0, &(int){MAX_LOOKUPS}, supplied, env}, statement);
}
