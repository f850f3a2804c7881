#include "declared/gitlab/configuration.h"

#include "declared/gitlab/files.h"
#include "declared/gitlab/patterns.h"

enum { MAX_PATTERNS = 1000, MAX_FILES = 150 };

typedef struct {
    Reader *reader;
    json_t *patterns; /* has each one that was met */
    GQueue unread;    /* of paths */
    bool is_cut;
} Search;

/* A variable or an input may stand for any text. */
static void add_pattern(Search *search, const char *written)
{
    g_autofree char *open = g_regex_replace_literal(REGEX("\\$\\[\\[.*?\\]\\]|\\$\\{\\w+\\}|\\$\\w+|%\\w+%|[{}]", 0),
                                                    written, -1, 0, "**", 0, NULL);
    g_autofree char *rooted = g_canonicalize_filename(open ?: "**", "/");
    if (DIG(search->patterns, rooted) || (search->is_cut |= json_object_size(search->patterns) >= MAX_PATTERNS))
        return;
    json_object_set(search->patterns, rooted, json_true());
    g_auto(GStrv) paths = gitlab_find_files(search->reader, rooted, false);
    search->is_cut |= g_strv_length(paths) >= MAX_FILES;
    for (char **path = paths; *path; path++)
        if (!strchr(rooted, '*') || MENTIONS(*path, "\\.ya?ml\\z"))
            g_queue_push_tail(&search->unread, g_strdup(*path));
}

/* A path, or the address of a file of some project, which may be this one. */
static void add_place(Search *search, const char *written)
{
    g_autofree char *raw = CAPTURE(written, "\\Ahttps?://.*?/(?|raw/[^/]+/([^?#]+)|repository/files/([^/]+)/raw)");
    g_autofree char *path = raw ? g_uri_unescape_string(raw, NULL) : NULL;
    if (path || !MATCHES(written, "^https?://"))
        add_pattern(search, path ?: written);
}

/* The `project` or the `component` that an entry names may be this very project. */
static void add_entry(Search *search, json_t *entry)
{
    json_auto_t *paths =
        document_list(json_is_object(entry) ? DIG(entry, "local") ?: DIG(entry, "file") ?: DIG(entry, "remote") : entry);
    for (size_t i = 0; i < json_array_size(paths); i++)
        add_place(search, json_string_value(json_array_get(paths, i)) ?: "**");
    g_autofree char *component = CAPTURE(json_get_text(entry, "component", NULL), "([^/]+)@[^@]*\\z");
    for (int i = 0; component && i < 2; i++) {
        g_autofree char *path = g_strconcat("templates/", component, i ? "/template.yml" : ".yml", NULL);
        add_pattern(search, path);
    }
    if (DIG(entry, DOCUMENT_REFERENCE))
        add_pattern(search, "**");
}

/* At any depth, since a job starts a child pipeline with one, and may inherit that from anywhere. */
static void add_includes(Search *search, json_t *value)
{
    json_auto_t *entries = document_list(DIG(value, "include"));
    for (size_t i = 0; i < json_array_size(entries); i++)
        add_entry(search, json_array_get(entries, i));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (!g_str_equal(key, "variables"))
            add_includes(search, member);
}

static void read_file(Search *search, const char *path)
{
    Reader *reader = search->reader;
    const Document *first = document_read(reader, path);
    if (!first)
        return;
    add_includes(search, first->root);
    const char *text = reader_text(reader, path);
    const char *body = DIG(first->root, "spec") ? strstr(strstr(text, "spec") ?: text, "\n---") : NULL;
    /* The body after a `spec` header is read with its inputs left open. */
    const Document *second = body ? document_read_text(reader, path, body) : NULL;
    if (second)
        add_includes(search, second->root);
}

void gitlab_find_configuration(const RepoFiles *files, const char *ci_path, GPtrArray *patterns)
{
    g_auto(Reader) reader = {0};
    reader_init(&reader, files);
    json_auto_t *found = json_object(), *done = json_object();
    Search search = {&reader, found, G_QUEUE_INIT};
    add_pattern(&search, GITLAB_CI_FILE);
    g_autofree char *custom = CAPTURE(ci_path, "\\A(https?://.*|[^@]+)");
    if (custom)
        add_place(&search, custom);
    for (char *path; (path = g_queue_pop_head(&search.unread)); g_free(path))
        if (!DIG(done, path) && json_object_set(done, path, json_true()) == 0)
            read_file(&search, path);
    if (search.is_cut || reader.budget <= 0 || reader.recipe->notes->len > 0)
        json_object_set(found, "/**", json_true());
    const char *pattern;
    json_t *unused;
    json_object_foreach (found, pattern, unused) {
        /* GitLab includes only what has the ending of YAML. */
        g_autofree char *whole =
            g_strconcat(pattern, g_str_has_suffix(pattern, "*") ? ".{yml,yaml,YML,YAML}" : "", NULL);
        g_ptr_array_add(patterns, gitlab_pattern_regex(whole) ?: gitlab_pattern_regex("**.{yml,yaml}"));
    }
}
