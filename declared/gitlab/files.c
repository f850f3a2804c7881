#include "declared/gitlab/files.h"

#include "declared/gitlab/conditions.h"
#include "declared/gitlab/patterns.h"

/* As on GitLab. */
enum { MAX_FILES = 150 };

static gboolean append_input(const GMatchInfo *match, GString *out, void *inputs)
{
    g_autofree char *lead = g_match_info_fetch(match, 1);
    g_autofree char *name = g_match_info_fetch(match, 2);
    const json_t *value = json_object_get(inputs, name);
    /* As a whole value it keeps its type, and needs quotes of its own. */
    g_autofree char *whole = *lead && value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    g_autofree char *part = g_strdup(scalar_text(value) ?: "${CI_JOB_INPUT}");
    g_string_append(g_string_append(out, lead), whole ?: g_strdelimit(part, "\n", ' '));
    return out->len > DECLARED_MAX_FILE;
}

static char *fill_inputs(const char *body, const json_t *inputs)
{
#define INPUT "\\$\\[\\[ *inputs\\.([\\w-]+)[^]\\n]{0,100}\\]\\]"
    const GRegex *reference =
        REGEX("(?|([:-] )(?|\"" INPUT "\"|'" INPUT "'|" INPUT ")(?= *$)|()" INPUT ")", G_REGEX_MULTILINE);
    return g_regex_replace_eval(reference, body, -1, 0, 0, append_input, (void *)inputs, NULL) ?: g_strdup("");
}

const Document *gitlab_read_file(Reader *reader, const char *path, json_t *given)
{
    const Document *first = document_read(reader, path);
    if (!first || !DIG(first->root, "spec") || json_object_size(first->root) > 1)
        return first;
    json_auto_t *inputs = json_object();
    const char *name;
    json_t *input;
    json_object_foreach (DIG(first->root, "spec", "inputs"), name, input)
        json_object_set(inputs, name, DIG(input, "default"));
    json_object_update(inputs, given);
    const char *text = reader_text(reader, path);
    const char *body = strstr(strstr(text, "spec") ?: text, "\n---");
    if (!body || !reader_spend(reader, 20 * strlen(text) + json_weight(inputs)))
        return NULL;
    g_autofree char *filled = fill_inputs(body, inputs);
    /* Every line stays where it is. */
    g_autoptr(GString) whole = g_string_new(NULL);
    for (const char *at = text; (at = memchr(at, '\n', (size_t)(body - at))); at++)
        g_string_append_c(whole, '\n');
    return document_read_text(reader, path, g_string_append(whole, filled)->str);
}

json_t *gitlab_merge(json_t *base, json_t *over)
{
    if (!json_is_object(base) || !json_is_object(over) || DIG(base, DOCUMENT_REFERENCE) ||
        DIG(over, DOCUMENT_REFERENCE))
        return json_incref(over);
    json_t *merged = json_copy(base);
    const char *key;
    json_t *value;
    json_object_foreach (over, key, value)
        json_object_set_new(merged, key, gitlab_merge(DIG(base, key), value));
    return merged;
}

typedef struct {
    GitlabConfig *config;
    const json_t *variables;
    json_t *seen; /* has each file that was included with no inputs */
    int files;
} Load;

static void add_includes(Load *load, json_t *include, Place place);

static void add_file(Load *load, const char *path, json_t *inputs, Place place)
{
    GitlabConfig *config = load->config;
    if (!inputs && DIG(load->seen, path))
        return;
    json_object_set(load->seen, path, json_true());
    if (++load->files > MAX_FILES)
        return note_add(config->missing, place, path, "it includes more than 150 files", true);
    const Document *document = gitlab_read_file(config->reader, path, inputs);
    if (!document || !reader_spend(config->reader, json_weight(document->root) + 100 * json_object_size(config->root)))
        return;
    json_t *include = DIG(document->root, "include");
    add_includes(load, include, document_place(document, include));
    json_auto_t *before = config->root;
    config->root = gitlab_merge(before, document->root);
    g_ptr_array_add(config->documents, (void *)document);
}

static void add_local(Load *load, const char *written, json_t *inputs, Place place)
{
    g_autofree char *pattern = gitlab_fill(written, load->variables);
    g_auto(GStrv) paths = gitlab_find_files(load->config->reader, pattern, false);
    if (!paths[0] && !strchr(pattern, '*'))
        note_add(load->config->missing, place, written, "the file that it includes cannot be found", true);
    for (char **path = paths; *path; path++)
        add_file(load, *path, inputs, place);
}

/* GitLab's own scanners and workflow rules add no test. */
static void note_elsewhere(Load *load, const json_t *entry, Place place)
{
    const char *name = json_string_value(DIG(entry, "template") ?: DIG(entry, "component") ?: DIG(entry, "project")
                                                                      ?: DIG(entry, "remote")   ?: entry);
    bool may_test = !MENTIONS(name ?: "", "secur|sast|scanning|secret.detection|workflows/|code.quality|danger");
    /* An address may hold a password. */
    g_autofree char *shown = CAPTURE(name ?: "include", "\\A(?:\\w+://(?:[^/]*@)?)?([^?]*)");
    note_add(load->config->missing, place, shown, "its jobs are included from outside the repository", may_test);
}

static void add_includes(Load *load, json_t *include, Place place)
{
    Reader *reader = load->config->reader;
    json_auto_t *entries = document_list(include);
    size_t index;
    json_t *entry;
    json_array_foreach (entries, index, entry) {
        const json_t *rules = DIG(entry, "rules"), *rule = gitlab_find_rule(reader, rules, load->variables);
        const char *local = json_get_text(entry, "local", json_string_value(entry));
        if (!reader_spend(reader, 10000) || (rules && (!rule || g_str_equal(json_get_text(rule, "when", ""), "never"))))
            continue;
        if (local && !MATCHES(local, "^https?://"))
            add_local(load, local, DIG(entry, "inputs"), place);
        else
            note_elsewhere(load, entry, place);
    }
}

void gitlab_config_load(GitlabConfig *config, Reader *reader, json_t *include, Place place, const json_t *variables)
{
    *config =
        (GitlabConfig){reader, json_object(), g_ptr_array_new(), g_ptr_array_new_with_free_func(recipe_note_free)};
    json_auto_t *seen = json_object();
    add_includes(&(Load){config, variables, seen}, include, place);
}

void gitlab_config_clear(GitlabConfig *config)
{
    json_decref(config->root);
    g_clear_pointer(&config->documents, g_ptr_array_unref);
    g_clear_pointer(&config->missing, g_ptr_array_unref);
}

Place gitlab_place(const GitlabConfig *config, const json_t *value, Place fallback)
{
    for (guint i = 0; i < config->documents->len; i++) {
        Place place = document_place(config->documents->pdata[i], value);
        if (place.line)
            return place;
    }
    return fallback;
}

Place gitlab_key_place(const GitlabConfig *config, const char *key)
{
    for (guint i = config->documents->len; i-- > 0;) {
        const Document *document = config->documents->pdata[i];
        if (DIG(document->root, key))
            return document_place(document, DIG(document->root, key));
    }
    return (Place){GITLAB_CI_FILE, 0};
}
