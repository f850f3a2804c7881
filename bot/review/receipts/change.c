#include "bot/review/receipts/change.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "git/repo/repo.h"
#include "workspace/lanes/ecosystems.h"
#include "workspace/protocol/message.h"

#define IS(pattern, path) ((path) && g_regex_match(REGEX(pattern, G_REGEX_DOLLAR_ENDONLY), path, 0, NULL))

#define TEST_FILE \
    "(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)/|^t/|(^|/)tests?([_.-][^/]*)?$|" \
    "[_.-](test|spec)s?\\.[^/.]+$|Tests?\\.[^/.]+$"
#define RECIPE_FILE "^\\.thimble/(check|setup|start)$"
#define CHECK_FILE \
    "(^|/)(\\.?pytest\\.(ini|toml)|conftest\\.py|tox\\.(ini|toml)|noxfile\\.py|phpunit\\.(dist\\.)?xml[^/]*|" \
    "\\.mocharc[^/]*|\\.rspec|(jest|vitest|playwright|cypress|ava|eslint)\\.(config|workspace|setup)\\.[^/]+|" \
    "karma\\.conf\\.[^/]+|bunfig\\.toml|\\.eslint(rc[^/]*|ignore)|\\.?ruff\\.toml|\\.flake8|\\.?mypy\\.ini|" \
    "\\.golangci\\.\\w+|\\.rubocop\\.yml)$"
/* These can put another program in the test runner's place. */
#define RUNNER_FILE \
    "(^|/)(\\.npmrc|\\.yarnrc(\\.yml)?|\\.pnpmfile\\.cjs|\\.cargo/config(\\.toml)?|\\.mvn/\\w+\\.config|" \
    "(pytest|unittest|manage|sitecustomize)\\.py)$"
#define JSON_MANIFEST "(^|/)(package|composer|deno)\\.json$"
#define BUILD_FILE \
    "(^|/)(pyproject\\.toml|setup\\.cfg|Cargo\\.toml|pom\\.xml|CMakeLists\\.txt|meson\\.build|vite\\.config\\.[^/]+|" \
    "[^/]+\\.gradle(\\.kts)?|gradle\\.properties|Rakefile|Taskfile\\.ya?ml|deno\\.jsonc|" \
    "pnpm-workspace\\.yaml|turbo\\.json|nx\\.json|go\\.work)$"
#define MAKE_FILE "(^|/)((GNUm|[Mm])akefile|[^/]+\\.mk|\\.?[Jj]ustfile)$"
#define SHELL_FILE "\\.(sh|bash)$|(^|/)[^/.]+$"
#define SCRIPT_FILE "\\.(sh|bash|py|rb|pl|[cm]?[jt]s)$"
#define SCRIPTS_FOLDER "(^|/)(scripts?|tools|ci|hack)/"
#define NAMED_LIKE_CHECK "(^|[/_.-])(run)?(tests?|specs?|checks?|lint|ci|verify)([_.-][^/]*)?$|(^|/)tests?/run[^/]*$"
#define PROSE_FILE \
    "\\.(md|mdx|markdown|rst|adoc)$|(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(S|LOG)|NEWS|CODEOWNERS)" \
    "([_-][\\w.-]+|\\.txt)?$|(^|/)\\.(git(ignore|attributes|lab-ci\\.yml)|editorconfig)$|" \
    "^\\.(github|gitea|gitlab|thimble|vscode)/"
#define DOCS_FOLDER "^(docs?|documentation)/"

static const struct {
    const char *name, *pattern;
} line_patterns[] = {
    {"test", "^\\s*((async )?def test|func Test|(Deno\\.)?(it|test)(\\.each)?\\s*[(`]|(it|test) ['\"]|"
             "#\\[(\\w+::|cfg\\()?test\\b|@(Parameterized)?Test\\b|TEST(_[FP]|_CASE)?\\(|(public )?function test)"},
    {"claim", "(?i)^(?!\\s*(//|#)).*\\b(assert|expect)"},
    {"skip", "mark\\.(skip|xfail)|\\b(pytest|unittest|it|test|describe)\\.(skip|todo)|\\b(it|test|describe)\\.only\\b|"
             "\\bx(it|describe)\\(|\\bt\\.[Ss]kip|#\\[ignore|@(Disabled|Ignore)\\b|\\{\\s*(skip|todo): |"
             "\\b(skipTest|markTestSkipped)\\("},
    {"wiring", "(?i)\\b(pre|post)?(tests?|check|lint)\\b|_test\\b|pytest|testpaths|addopts|surefire|skipTests|"
               "\\b(exclude|ignore|select)|\"(pre|post)?(install|prepare)\"\\s*:"},
    /* An indented line of a Makefile, unless it only continues a list of sources. */
    {"recipe", "^\\s+(?![\\w/-]+\\.\\w+( \\\\)?$)[^\\s#]"},
};

/* The job leaves out a count of none. */
static const Field count_fields[] = {
    FIELD(LineCounts, test, NUMBER, OPTIONAL),   FIELD(LineCounts, claim, NUMBER, OPTIONAL),
    FIELD(LineCounts, skip, NUMBER, OPTIONAL),   FIELD(LineCounts, wiring, NUMBER, OPTIONAL),
    FIELD(LineCounts, recipe, NUMBER, OPTIONAL), {0},
};

static const Field file_fields[] = {
    FIELD(ChangedFile, old, TEXT, OPTIONAL),
    FIELD(ChangedFile, new, TEXT, OPTIONAL),
    FIELD(ChangedFile, executable, BOOL, OPTIONAL),
    {"added", offsetof(ChangedFile, added), FIELD_STRUCT, OPTIONAL, count_fields},
    {"removed", offsetof(ChangedFile, removed), FIELD_STRUCT, OPTIONAL, count_fields},
    {0},
};

static const Field change_fields[] = {
    FIELD(Change, base, TEXT, OPTIONAL),
    FIELD(Change, count, NUMBER, REQUIRED),
    FIELD(Change, added, NUMBER, REQUIRED),
    FIELD(Change, removed, NUMBER, REQUIRED),
    {0},
};

json_t *change_patterns(void)
{
    json_t *patterns = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(line_patterns); i++)
        json_object_set_new(patterns, line_patterns[i].name, json_string(line_patterns[i].pattern));
    return patterns;
}

static bool is_named_in(const char *script, const char *path)
{
    if (!strstr(script, path))
        return false;
    g_autofree char *literal = g_regex_escape_string(path, -1);
    g_autofree char *word = g_strconcat("(?<![\\w.-])", literal, "(?![\\w./-])", NULL);
    return g_regex_match_simple(word, script, 0, 0);
}

static bool changes_commands(const ChangedFile *makefile)
{
    return makefile->added.recipe + makefile->removed.recipe > 0;
}

static bool has_moved(const ChangedFile *file)
{
    return g_strcmp0(file->old, file->new) != 0;
}

bool changed_file_loses_project(const ChangedFile *file)
{
    if (!file->old || !has_moved(file) || IS(TEST_FILE, file->old) || IS(DOCS_FOLDER, file->old))
        return false;
    g_autofree char *name = g_path_get_basename(file->old);
    for (const Ecosystem *row = ecosystems; row < ecosystems + ecosystem_count; row++)
        if (row->program && g_strv_contains(row->markers, name))
            return true;
    return false;
}

/* A check also names the program that it tries, so a script is the check's own only if it is called like one. */
static FileRole role_of_script(const ChangedFile *file, const char *path, const char *check)
{
    bool is_shell = IS(SHELL_FILE, path) && (file->executable || IS(SCRIPT_FILE, path));
    bool is_tool = is_shell || (IS(SCRIPT_FILE, path) && IS(SCRIPTS_FOLDER, path));
    bool has_name = IS(NAMED_LIKE_CHECK, path);
    if (is_named_in(check, path) && ((is_shell && has_name) || (is_tool && g_str_has_prefix(path, ".thimble/"))))
        return FILE_CHECK;
    if (has_name && (is_tool || (IS(SCRIPT_FILE, path) && !IS(TEST_FILE, path) && is_named_in(check, path))))
        return FILE_SHARED;
    return is_tool && IS(SCRIPTS_FOLDER, path) && is_named_in(check, path) ? FILE_SHARED : FILE_CODE;
}

static FileRole role_of(const ChangedFile *file, const char *path, const char *check)
{
    /* The check is the default branch's copy. */
    if (IS(RECIPE_FILE, path))
        return FILE_PROSE;
    if (IS(CHECK_FILE, path) || IS(RUNNER_FILE, path))
        return FILE_CHECK;
    if (IS(MAKE_FILE, path) && (is_named_in(check, "make") || is_named_in(check, "just")) && changes_commands(file))
        return FILE_CHECK;
    if (IS(MAKE_FILE, path) || IS(BUILD_FILE, path))
        return FILE_SHARED;
    FileRole role = role_of_script(file, path, check);
    if (role != FILE_CODE)
        return role;
    if (IS(TEST_FILE, path) && !IS(DOCS_FOLDER, path))
        return FILE_TEST;
    return IS(PROSE_FILE, path) || IS(DOCS_FOLDER, path) ? FILE_PROSE : FILE_CODE;
}

static bool add_file(Change *change, const json_t *json, const char *check, GError **error)
{
    ChangedFile file = {0};
    if (!message_parse(json, file_fields, &file, error))
        return false;
    if (!file.old && !file.new)
        return fail(error, ERROR_INVALID, "a changed file has no path");
    FileRole before = role_of(&file, file.old ?: file.new, check), after = role_of(&file, file.new ?: file.old, check);
    file.role = changed_file_loses_project(&file) ? FILE_CHECK : MAX(before, after);
    /* Code that becomes a document has still changed. */
    if (file.role == FILE_PROSE && before != after)
        file.role = FILE_CODE;
    g_array_append_val(change->files, file);
    return true;
}

static void file_clear(void *file)
{
    g_free(((ChangedFile *)file)->with_base_check);
}

Change *change_parse(json_t *answer, const char *check, GError **error)
{
    g_autoptr(Change) change = g_new(Change, 1);
    *change = (Change){json_incref(answer), .files = g_array_new(FALSE, FALSE, sizeof(ChangedFile))};
    g_array_set_clear_func(change->files, file_clear);
    const json_t *files = json_object_get(answer, "files");
    if (!message_parse(answer, change_fields, change, error))
        return NULL;
    if (!json_is_array(files))
        return or_null(fail(error, ERROR_INVALID, "'files' is not a list"));
    if (change->base && !repo_is_object_id(change->base))
        return or_null(fail(error, ERROR_INVALID, "'base' is not a commit's id"));
    for (size_t i = 0; i < json_array_size(files); i++)
        if (!add_file(change, json_array_get(files, i), check, error))
            return NULL;
    return g_steal_pointer(&change);
}

void change_free(Change *change)
{
    if (!change)
        return;
    g_array_unref(change->files);
    json_decref(change->answer);
    g_free(change);
}

bool changed_file_is_json_manifest(const ChangedFile *file)
{
    return file->role == FILE_CODE && !has_moved(file) && IS(JSON_MANIFEST, file->old);
}

static json_t *parse_manifest(const char *text)
{
    text += g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    return json_parse(text, strlen(text), NULL);
}

/* A new script changes nothing unless it is a hook, which runs unasked. */
static void restore_scripts(json_t *manifest, const json_t *base, const char *member)
{
    json_t *scripts = json_object_get(manifest, member), *before = json_object_get(base, member), *value;
    const char *name;
    void *next;
    json_object_foreach_safe (scripts, next, name, value)
        if (!json_object_get(before, name) && (g_str_has_prefix(name, "pre") || g_str_has_prefix(name, "post")) &&
            json_object_get(before, name + (name[1] == 'r' ? strlen("pre") : strlen("post"))))
            json_object_del(scripts, name);
    if (json_object_size(before) > 0)
        json_object_update(json_ensure_object(manifest, member), before);
}

void changed_file_compare(ChangedFile *file, const char *old_text, const char *new_text)
{
    static const char *const members[] = {"jest", "mocha", "ava", "tap", "eslintConfig", "test", "workspaces"};
    json_auto_t *base = parse_manifest(old_text), *changed = parse_manifest(new_text);
    if (!json_is_object(base) || !json_is_object(changed)) {
        file->role = FILE_SHARED;
        return;
    }
    json_auto_t *restored = json_deep_copy(changed);
    restore_scripts(restored, base, "scripts");
    restore_scripts(restored, base, "tasks");
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (json_object_set(restored, members[i], json_object_get(base, members[i])) < 0)
            json_object_del(restored, members[i]);
    if (json_equal(restored, changed))
        return;
    file->role = FILE_CHECK;
    /* Indented as npm does it, for a check that looks at formatting. */
    char *text = json_dumps(restored, JSON_INDENT(2));
    file->with_base_check = g_strconcat(text, "\n", NULL);
    free(text);
}

bool changed_file_loses_tests(const ChangedFile *file)
{
    bool leaves_tests = IS(TEST_FILE, file->old) && !IS(TEST_FILE, file->new);
    return file->old && file->role != FILE_PROSE && (leaves_tests || file->removed.test > file->added.test);
}

bool changed_file_skips_tests(const ChangedFile *file)
{
    return file->old && file->new && file->role != FILE_PROSE && file->added.skip > file->removed.skip;
}

bool changed_file_is_about_check(const ChangedFile *file)
{
    const char *path = file->old ?: file->new;
    if (file->role == FILE_CHECK || IS(RECIPE_FILE, path))
        return true;
    if (IS(MAKE_FILE, path) && changes_commands(file))
        return true;
    bool is_build = IS(BUILD_FILE, path) || IS(MAKE_FILE, path) || IS(JSON_MANIFEST, path);
    return is_build ? file->added.wiring + file->removed.wiring > 0 : file->role == FILE_SHARED;
}
