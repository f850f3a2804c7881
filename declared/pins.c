#include "declared/pins.h"

#include "declared/document.h"
#include "declared/python_age.h"
#include "declared/wishes.h"
#include "workspace/lanes/survey.h"

enum { MAX_FOLDERS = 300 };

typedef struct {
    Reader *reader; /* NULL when a single file is read */
    const char *path, *text;
    bool is_inner;
    GPtrArray *wishes;
} PinFile;

typedef struct {
    const char *name;
    const char *tool;
    Rank rank;
    const char *pattern; /* its group is the version */
    const char *prefix;  /* put before it */
    void (*read)(const PinFile *file);
} PinRule;

static void add(const PinFile *file, const char *tool, const char *version, Rank rank, int line)
{
    Place place = {file->path, line};
    if (!tool || !version || wish_add(file->wishes, tool, version, file->is_inner ? RANK_INNER_PIN : rank, place))
        return;
    g_autofree char *reason = g_strdup_printf("Thimble cannot supply this version of %s", tool);
    if (file->reader && rank == RANK_PIN)
        note_add(file->reader->recipe->notes, place, version, reason, false);
}

/* Lines such as `nodejs 22.1.0`, `java=17-tem` or, under [tools], `node = ["22", "20"]`. */
static void read_tool_list(const PinFile *file)
{
    g_auto(GStrv) lines = g_strsplit(file->text, "\n", 1000);
    bool applies = !g_str_has_suffix(file->path, ".toml");
    for (int i = 0; lines[i]; i++) {
        if (*g_strstrip(lines[i]) == '[')
            applies = g_str_has_prefix(lines[i], "[tools]");
        g_autofree char *name = CAPTURE(lines[i], "\\A[\"']?(?:core:)?([\\w-]+)");
        g_autofree char *version =
            CAPTURE(lines[i], "\\A[^\\s=]+[\\s=]+(?:\\[\\s*|\\{.*?version\\s*=\\s*)?[\"']?([^\\s\"'#]+)");
        if (applies && name)
            add(file, wish_tool_named(name), version, RANK_PIN, i + 1);
    }
}

static void add_members(const PinFile *file, const Document *document, json_t *versions, Rank rank)
{
    const char *name;
    json_t *version;
    json_object_foreach (versions, name, version)
        add(file, wish_tool_named(name), json_string_value(version), rank, document_place(document, version).line);
}

static void read_package_json(const PinFile *file)
{
    g_autoptr(Document) document = document_parse_json(file->path, file->text, &(int){0}, NULL);
    if (!document)
        return;
    const json_t *manager = DIG(document->root, "packageManager");
    g_autofree char *name = CAPTURE(json_string_value(manager), "^(\\w+)@");
    g_autofree char *version = CAPTURE(json_string_value(manager), "@([^+]+)");
    if (name)
        add(file, wish_tool_named(name), version, RANK_PIN, document_place(document, manager).line);
    add_members(file, document, DIG(document->root, "volta"), RANK_PIN);
    add_members(file, document, DIG(document->root, "engines"), RANK_MANIFEST);
    const char *kind;
    json_t *engine;
    json_object_foreach (DIG(document->root, "devEngines"), kind, engine)
        add(file, wish_tool_named(json_get_text(engine, "name", "")), json_get_text(engine, "version", NULL),
            RANK_MANIFEST, document_place(document, engine).line);
}

static void read_composer_json(const PinFile *file)
{
    g_autoptr(Document) document = document_parse_json(file->path, file->text, &(int){0}, NULL);
    const json_t *php = document ? DIG(document->root, "require", "php") : NULL;
    if (php)
        add(file, "php", json_string_value(php), RANK_MANIFEST, document_place(document, php).line);
}

/* A lock file's format shows which releases can read it. */
static void read_lock_format(const PinFile *file)
{
    static const char *const formats[][3] = {{"lockfileVersion: 5", "pnpm", "7"}, {"lockfileVersion: '6", "pnpm", "8"}};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_has_prefix(file->text, formats[i][0]))
            add(file, formats[i][1], formats[i][2], RANK_MANIFEST, 1);
}

/* An application that pins nothing often has requirements that build only on the version that it is shipped with. */
static void read_dockerfile(const PinFile *file)
{
    int line = 0;
    g_autofree char *version =
        capture(REGEX("^FROM +(?:\\S+/)?python:(\\d\\.\\d+)", G_REGEX_MULTILINE), file->text, &line);
    if (file->reader && !file->is_inner && reader_has(file->reader, ".", "requirements.txt"))
        add(file, "python", version, RANK_HINT, line);
}

static void read_python_pins(const PinFile *file)
{
    g_autofree char *limit = python_limit_of(file->text);
    if (limit)
        wish_add(file->wishes, "python", limit, RANK_HINT, (Place){file->path, 0});
}

/* Later compilers refuse these levels of the language. */
static void read_old_java(const PinFile *file)
{
    int line = 0;
    g_autofree char *level = capture(REGEX("[<.]source>(?:1\\.)?([4-7])<", 0), file->text, &line);
    add(file, "java", !level ? NULL : *level == '7' ? "<=17" : "8", RANK_MANIFEST, line);
}

static void read_rust_edition(const PinFile *file)
{
    int line = 0;
    g_autofree char *edition = capture(REGEX("^edition\\s*=\\s*\"(2024)\"", G_REGEX_MULTILINE), file->text, &line);
    add(file, "rust", edition ? ">=1.85" : NULL, RANK_MANIFEST, line);
}

#define FIRST_LINE "^[ \\t]*([^#\\s][^#\\n]*)"
#define QUOTED "\\s*[\"']([^\"'\\n]+)"
/* From a TOML table's heading to a key in it. */
#define IN_TABLE(name) "^\\[" name "\\].*\\n(?:[^[\\n].*\\n|\\n){0,200}?"
#define GRADLE_JAVA \
    "(?:JavaLanguageVersion\\.of\\(|jvmToolchain\\(|sourceCompatibility\\s*=\\s*(?:JavaVersion\\.VERSION_|['\"])?)" \
    "(?:1[._](?=\\d))?(\\d+)"

/* Among files of one rank the first wins. */
static const PinRule rules[] = {
    {".nvmrc", "node", RANK_PIN, FIRST_LINE},
    {".node-version", "node", RANK_PIN, FIRST_LINE},
    {".python-version", "python", RANK_PIN, "^[ \\t]*([^#\\s]+)"},
    {".go-version", "go", RANK_PIN, FIRST_LINE},
    {".ruby-version", "ruby", RANK_PIN, FIRST_LINE},
    {".java-version", "java", RANK_PIN, FIRST_LINE},
    {".php-version", "php", RANK_PIN, FIRST_LINE},
    {".bun-version", "bun", RANK_PIN, FIRST_LINE},
    {".dvmrc", "deno", RANK_PIN, FIRST_LINE},
    {"rust-toolchain.toml", "rust", RANK_PIN, "^\\s*channel\\s*=" QUOTED},
    {"rust-toolchain", "rust", RANK_PIN, "(?:\\A|^\\s*channel\\s*=\\s*[\"'])(\\w[\\w.-]*)"},
    {".tool-versions", .read = read_tool_list},
    {"mise.toml", .read = read_tool_list},
    {".mise.toml", .read = read_tool_list},
    {".sdkmanrc", .read = read_tool_list},
    {"package.json", .read = read_package_json},
    {"pnpm-lock.yaml", .read = read_lock_format},
    {"pyproject.toml", "python", RANK_MANIFEST, "^\\s*requires-python\\s*=" QUOTED},
    {"pyproject.toml", "python", RANK_MANIFEST, IN_TABLE("tool\\.poetry\\.dependencies") "python\\s*=" QUOTED},
    {"pyproject.toml", "uv", RANK_MANIFEST, IN_TABLE("tool\\.uv") "required-version\\s*=" QUOTED},
    {"pyproject.toml", "poetry", RANK_MANIFEST, "^requires-poetry\\s*=" QUOTED},
    {"setup.py", "python", RANK_MANIFEST, "python_requires\\s*=" QUOTED},
    {"setup.cfg", "python", RANK_MANIFEST, "^python_requires\\s*=(.+)"},
    {"Pipfile", "python", RANK_MANIFEST, "^python_version\\s*=" QUOTED},
    {"runtime.txt", "python", RANK_HINT, "^python-(\\d+\\.\\d+)"},
    {"Dockerfile", .read = read_dockerfile},
    {"poetry.lock", .read = read_python_pins},
    {"Pipfile.lock", .read = read_python_pins},
    {"requirements.txt", .read = read_python_pins},
    {"requirements/base.txt", .read = read_python_pins},
    {"requirements/common.txt", .read = read_python_pins},
    {"requirements-dev.txt", .read = read_python_pins},
    {"go.mod", "go", RANK_MANIFEST, "^toolchain\\s+go([\\d.]+)", ">="},
    {"go.mod", "go", RANK_MANIFEST, "^go\\s+([\\d.]+)", ">="},
    {"go.work", "go", RANK_MANIFEST, "^go\\s+([\\d.]+)", ">="},
    {"Cargo.toml", "rust", RANK_MANIFEST, "^rust-version\\s*=" QUOTED, ">="},
    {"Cargo.toml", .read = read_rust_edition},
    {"Gemfile", "ruby", RANK_MANIFEST, "^ruby[ (]" QUOTED},
    {"composer.json", .read = read_composer_json},
    {"pom.xml", "java", RANK_MANIFEST,
     "<(?:java\\.version|maven\\.compiler\\.(?:release|source)|release)>(?:1\\.)?(\\d+)<", ">="},
    {"pom.xml", .read = read_old_java},
    {"build.gradle", "java", RANK_MANIFEST, GRADLE_JAVA},
    {"build.gradle.kts", "java", RANK_MANIFEST, GRADLE_JAVA},
    {"gradle/wrapper/gradle-wrapper.properties", "gradle", RANK_PIN, "^distributionUrl.*/gradle-(\\d+\\.\\d+)"},
    {".mvn/wrapper/maven-wrapper.properties", "maven", RANK_PIN, "^distributionUrl.*/apache-maven-(\\d+)\\."},
};

static void apply_rule(const PinFile *file, const PinRule *rule)
{
    if (rule->read)
        return rule->read(file);
    g_autoptr(GRegex) regex = g_regex_new(rule->pattern, G_REGEX_MULTILINE, 0, NULL);
    int line = 0;
    g_autofree char *found = capture(regex, file->text, &line);
    g_autofree char *version = found ? g_strconcat(rule->prefix ?: "", g_strstrip(found), NULL) : NULL;
    add(file, rule->tool, version, rule->rank, line);
}

static GPtrArray *wishes_in(const char *path, const char *text)
{
    GPtrArray *wishes = wishes_new();
    g_autofree char *rooted = g_strconcat("/", path, NULL);
    for (const PinRule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
        if (g_str_has_suffix(rooted, rule->name) && rooted[strlen(rooted) - strlen(rule->name) - 1] == '/')
            apply_rule(&(PinFile){NULL, path, text, .wishes = wishes}, rule);
    return wishes;
}

void pins_in_file(const char *path, const char *text, GPtrArray *tools)
{
    g_ptr_array_extend_and_steal(tools, wishes_in(path, text));
}

GStrv pins_file_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const PinRule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
        if (rule->read != read_lock_format && rule->read != read_dockerfile && rule->read != read_python_pins &&
            (rule == rules || !g_str_equal(rule->name, rule[-1].name)))
            g_strv_builder_add(names, rule->name);
    return g_strv_builder_end(names);
}

char *pins_version_in(Reader *reader, const char *path, const char *tool)
{
    const char *text = reader_text(reader, path);
    if (!text || !reader_spend(reader, strlen(text)))
        return NULL;
    g_autoptr(GPtrArray) wishes = wishes_in(path, text);
    for (guint i = 0; i < wishes->len; i++) {
        const RecipeTool *wish = wishes->pdata[i];
        if (g_str_equal(wish->tool, tool))
            return g_strdup(wish->range);
    }
    return CAPTURE(text, "\\A\\s*(\\S+)\\s*\\z");
}

static void read_folder(Reader *reader, const char *folder)
{
    const char *const *names = reader_list(reader, folder);
    for (const PinRule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (!strchr(rule->name, '/') && !g_strv_contains(names, rule->name))
            continue;
        g_autofree char *path = path_in_repository(folder, rule->name);
        /* Lock files are often past the limit, which is no fault of theirs. */
        g_autoptr(GPtrArray) notes = g_ptr_array_ref(reader->recipe->notes);
        guint noted = notes->len;
        const char *text = reader_text(reader, path);
        if (rule->read == read_lock_format || rule->read == read_python_pins)
            g_ptr_array_set_size(notes, (int)noted);
        if (text)
            apply_rule(&(PinFile){reader, path, text, !g_str_equal(folder, "."), reader->wishes}, rule);
    }
}

void pins_read(Reader *reader)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup("."));
    for (guint i = 0; i < folders->len; i++) {
        read_folder(reader, folders->pdata[i]);
        for (const char *const *name = reader_list(reader, folders->pdata[i]); *name; name++) {
            g_autofree char *inner = g_str_has_suffix(*name, "/") ? path_in_repository(folders->pdata[i], *name) : NULL;
            if (inner && folders->len < MAX_FOLDERS && project_may_be_in(inner))
                g_ptr_array_add(folders, g_steal_pointer(&inner));
        }
    }
}
