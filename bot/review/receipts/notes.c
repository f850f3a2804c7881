#include "bot/review/receipts/notes.h"

#include <string.h>

#include "base/json.h"

#define TEST_FILE \
    "(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)tests?([_.-][^/]*)?$|[_.-](test|spec)s?\\.[^/.]+$|Tests?\\.[^/.]+$"
#define CHECK_FILE \
    "^\\.thimble/(check|setup|start)$|(^|/)(pytest\\.ini|conftest\\.py|tox\\.ini|noxfile\\.py|phpunit\\.xml[^/]*|" \
    "\\.mocharc[^/]*|\\.rspec|(jest|vitest|playwright|cypress|ava)\\.(config|workspace)\\.[^/]+|" \
    "karma\\.conf\\.[^/]+)$"
/* These can put another program in the test runner's place. */
#define RUNNER_FILE \
    "(^|/)(\\.npmrc|\\.yarnrc(\\.yml)?|\\.pnpmfile\\.cjs|\\.cargo/config(\\.toml)?|\\.mvn/\\w+\\.config|" \
    "(pytest|manage|sitecustomize)\\.py)$"
/* Most changes to these have nothing to do with the check, so the changed lines decide. */
#define BUILD_FILE \
    "(^|/)(package\\.json|pyproject\\.toml|setup\\.cfg|Cargo\\.toml|pom\\.xml|CMakeLists\\.txt|" \
    "vite\\.config\\.[^/]+)$"
#define MAKE_FILE "(^|/)(GNUm|[Mm])akefile$"
#define SCRIPT_FILE "\\.(sh|bash|py|rb|pl|[cm]?[jt]s|mk)$"

static const struct {
    const char *name, *pattern;
} line_patterns[] = {
    {"test", "^\\s*((async )?def test|func Test|(it|test)(\\.each)?\\s*[(`]|it ['\"]|#\\[(\\w+::)?test\\b|"
             "@(Parameterized)?Test\\b|TEST(_[FP]|_CASE)?\\()"},
    {"skip", "mark\\.(skip|xfail)|\\b(pytest|unittest|it|test|describe)\\.skip|\\b(it|test|describe)\\.only\\b|"
             "\\bx(it|describe)\\(|\\bt\\.Skip|#\\[ignore|@(Disabled|Ignore)\\b"},
    {"wiring", "(?i)\\b(pre|post)?(tests?|check)\\b|_test\\b|pytest|testpaths|addopts|surefire|skipTests|"
               "\"(pre|post)?(install|prepare)\"\\s*:"},
};

json_t *notes_patterns(void)
{
    json_t *patterns = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(line_patterns); i++)
        json_object_set_new(patterns, line_patterns[i].name, json_string(line_patterns[i].pattern));
    return patterns;
}

static bool matches(const char *pattern, const char *path)
{
    return g_regex_match_simple(pattern, path, G_REGEX_DOLLAR_ENDONLY, 0);
}

static int64_t lines(const json_t *file, const char *side, const char *pattern)
{
    return json_get_int(json_object_get(file, side), pattern, 0);
}

static bool is_named_in(const char *script, const char *path)
{
    g_autofree char *literal = g_regex_escape_string(path, -1);
    g_autofree char *word = g_strconcat("(?<![\\w.-])", literal, "(?![\\w./-])", NULL);
    return strstr(script, path) && matches(word, script);
}

static bool is_part_of_check(const json_t *file, const char *path, const char *check)
{
    if (matches(MAKE_FILE, path))
        return is_named_in(check, "make");
    if (matches(BUILD_FILE, path))
        return lines(file, "added", "wiring") + lines(file, "removed", "wiring") > 0;
    return matches(CHECK_FILE, path) || matches(RUNNER_FILE, path) ||
           (is_named_in(check, path) && (json_get_bool(file, "executable", false) || matches(SCRIPT_FILE, path)));
}

json_t *notes_find(const json_t *files, const char *check)
{
    json_t *found = json_pack("{s:[], s:[], s:[]}", "check", "deleted", "skipped");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        const char *before = json_get_text(file, "old", NULL);
        const char *after = json_get_text(file, "new", NULL);
        if (before && is_part_of_check(file, before, check))
            json_array_append_new(json_object_get(found, "check"), json_text(before));
        else if (after && g_strcmp0(before, after) != 0 && is_part_of_check(file, after, check))
            json_array_append_new(json_object_get(found, "check"), json_text(after));

        bool leaves = before && g_strcmp0(before, after) != 0 && matches(TEST_FILE, before) &&
                      !(after && matches(TEST_FILE, after));
        if (leaves || (before && lines(file, "removed", "test") > lines(file, "added", "test")))
            json_array_append_new(json_object_get(found, "deleted"), json_text(before));
        if (before && after && lines(file, "added", "skip") > lines(file, "removed", "skip"))
            json_array_append_new(json_object_get(found, "skipped"), json_text(after));
    }
    return found;
}
