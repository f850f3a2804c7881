#include "bot/review/receipts/notes.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/repo/repo.h"
#include "workspace/protocol/message.h"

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

/* How many lines match each of those patterns. The job leaves out a count of none. */
typedef struct {
    int64_t test, skip, wiring;
} LineCounts;

typedef struct {
    const char *old, *new; /* NULL for a side that it is not on */
    bool executable;
    LineCounts added, removed;
} ChangedFile;

static const Field count_fields[] = {
    FIELD(LineCounts, test, NUMBER, OPTIONAL),
    FIELD(LineCounts, skip, NUMBER, OPTIONAL),
    FIELD(LineCounts, wiring, NUMBER, OPTIONAL),
    {0},
};

static const Field file_fields[] = {
    FIELD(ChangedFile, old, TEXT, OPTIONAL),
    FIELD(ChangedFile, new, TEXT, OPTIONAL),
    FIELD(ChangedFile, executable, BOOL, OPTIONAL),
    {"added", offsetof(ChangedFile, added), FIELD_STRUCT, OPTIONAL, count_fields},
    {"removed", offsetof(ChangedFile, removed), FIELD_STRUCT, OPTIONAL, count_fields},
    {0},
};

static const Field changes_fields[] = {
    FIELD(Changes, base, TEXT, OPTIONAL),    FIELD(Changes, count, NUMBER, REQUIRED),
    FIELD(Changes, added, NUMBER, REQUIRED), FIELD(Changes, removed, NUMBER, REQUIRED),
    FIELD(Changes, files, ARRAY, REQUIRED),  {0},
};

bool changes_parse(const json_t *answer, Changes *changes, GError **error)
{
    *changes = (Changes){0};
    return message_parse(answer, changes_fields, changes, error) &&
           (!changes->base || repo_is_object_id(changes->base) ||
            fail(error, ERROR_INVALID, "'base' is not a commit's id"));
}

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

static bool is_named_in(const char *script, const char *path)
{
    g_autofree char *literal = g_regex_escape_string(path, -1);
    g_autofree char *word = g_strconcat("(?<![\\w.-])", literal, "(?![\\w./-])", NULL);
    return strstr(script, path) && matches(word, script);
}

static bool is_part_of_check(const ChangedFile *file, const char *path, const char *check)
{
    if (matches(MAKE_FILE, path))
        return is_named_in(check, "make");
    if (matches(BUILD_FILE, path))
        return file->added.wiring + file->removed.wiring > 0;
    return matches(CHECK_FILE, path) || matches(RUNNER_FILE, path) ||
           (is_named_in(check, path) && (file->executable || matches(SCRIPT_FILE, path)));
}

static void note_file(const ChangedFile *file, const char *check, Notes *notes)
{
    bool moved = g_strcmp0(file->old, file->new) != 0;
    if (file->old && is_part_of_check(file, file->old, check))
        json_array_append_new(notes->check, json_text(file->old));
    else if (file->new &&moved && is_part_of_check(file, file->new, check))
        json_array_append_new(notes->check, json_text(file->new));
    if (!file->old)
        return;
    bool leaves_tests = moved && matches(TEST_FILE, file->old) && !(file->new &&matches(TEST_FILE, file->new));
    if (leaves_tests || file->removed.test > file->added.test)
        json_array_append_new(notes->deleted, json_text(file->old));
    if (file->new && file->added.skip > file->removed.skip)
        json_array_append_new(notes->skipped, json_text(file->new));
}

bool notes_find(const Changes *changes, const char *check, Notes *notes, GError **error)
{
    *notes = (Notes){json_array(), json_array(), json_array()};
    for (size_t i = 0; i < json_array_size(changes->files); i++) {
        ChangedFile file = {0};
        if (!message_parse(json_array_get(changes->files, i), file_fields, &file, error))
            return false;
        if (!file.old && !file.new)
            return fail(error, ERROR_INVALID, "a changed file has no path");
        note_file(&file, check, notes);
    }
    return true;
}

void notes_clear(Notes *notes)
{
    json_decref(notes->check);
    json_decref(notes->deleted);
    json_decref(notes->skipped);
}
