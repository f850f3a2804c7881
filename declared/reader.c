#include "declared/reader.h"

#include "base/error.h"
#include "base/saved_text.h"
#include "declared/document.h"
#include "declared/wishes.h"

enum { BUDGET = 48 << 20, MAX_NOTES = 100, MAX_SUBJECT = 100, MAX_REASON = 300, MAX_PATH = 500 };

char *capture(const GRegex *regex, const char *text, int *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    int start = -1;
    if (!text || !g_regex_match(regex, text, 0, &match) || !g_match_info_fetch_pos(match, 1, &start, NULL))
        return NULL;
    if (line) {
        *line = 1;
        for (int i = 0; i < start; i++)
            *line += text[i] == '\n';
    }
    return g_match_info_fetch(match, 1);
}

Origin origin_of(Place place)
{
    return (Origin){g_strdup(place.file), place.line};
}

static int compare_paths(const void *one, const void *other, void *data G_GNUC_UNUSED)
{
    return strcmp(one, other);
}

void reader_init(Reader *reader, const RepoFiles *files)
{
    *reader = (Reader){.files = files,
                       .recipe = recipe_new(),
                       .wishes = wishes_new(),
                       .texts = g_tree_new_full(compare_paths, NULL, g_free, g_free),
                       .documents = g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)document_free),
                       .folders = g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)g_strfreev),
                       .budget = BUDGET};
}

void reader_clear(Reader *reader)
{
    recipe_unref(reader->recipe);
    g_ptr_array_unref(reader->wishes);
    g_tree_unref(reader->texts);
    g_tree_unref(reader->documents);
    g_tree_unref(reader->folders);
}

bool reader_spend(Reader *reader, size_t bytes)
{
    reader->budget -= (int64_t)bytes;
    return reader->budget > 0;
}

const char *reader_text(Reader *reader, const char *path)
{
    void *text = NULL;
    if (!path || g_tree_lookup_extended(reader->texts, path, NULL, &text) || !reader_spend(reader, MAX_PATH))
        return text;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = reader->files->read(reader->files->data, path, &error);
    if (content) {
        reader_spend(reader, g_bytes_get_size(content));
        /* Commands are taken word for word only from YAML and JSON. Elsewhere, an author's name in Latin-1 does no
         * harm. */
        g_autofree char *flaw = NULL;
        text = MATCHES(path, "\\.(ya?ml|jsonc?)$") ? text_from_saved_file(content, &error)
                                                   : saved_text_shown(content, &flaw, &error);
    }
    if (!text && !error_is(error, ERROR_NOT_FOUND))
        note_add(reader->recipe->notes, (Place){path, 0}, "", error->message, false);
    g_tree_insert(reader->texts, g_strdup(path), text);
    return text;
}

const char *const *reader_list(Reader *reader, const char *folder)
{
    GStrv names = g_tree_lookup(reader->folders, folder);
    if (!names) {
        names = reader->budget > 0 ? reader->files->list(reader->files->data, folder) : g_new0(char *, 1);
        g_tree_insert(reader->folders, g_strdup(folder), names);
        reader_spend(reader, MAX_PATH + 32 * (size_t)g_strv_length(names));
    }
    return (const char *const *)names;
}

bool reader_has(Reader *reader, const char *folder, const char *name)
{
    g_autofree char *path = path_in_repository(folder, name);
    if (!path)
        return false;
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *file = g_path_get_basename(path);
    g_autofree char *inner = g_strconcat(file, "/", NULL);
    const char *const *names = reader_list(reader, parent);
    return reader_spend(reader, g_strv_length((GStrv)names)) &&
           (g_strv_contains(names, file) || g_strv_contains(names, inner));
}

char *note_subject(const char *subject)
{
    return text_one_line(subject, MAX_SUBJECT);
}

void note_add(GPtrArray *notes, Place place, const char *subject, const char *reason, bool is_check)
{
    g_autofree char *title = note_subject(subject);
    g_autofree char *why = text_one_line(reason, MAX_REASON);
    for (guint i = 0; i < notes->len; i++) {
        const RecipeNote *old = notes->pdata[i];
        if (old->origin.line == place.line && g_str_equal(old->origin.file, place.file) &&
            g_str_equal(old->subject, title))
            return;
    }
    if (notes->len >= MAX_NOTES)
        return;
    RecipeNote *note = g_new(RecipeNote, 1);
    *note = (RecipeNote){g_steal_pointer(&title), g_steal_pointer(&why), is_check, origin_of(place)};
    g_ptr_array_add(notes, note);
}

char *path_in_repository(const char *folder, const char *path)
{
    g_autofree char *below = CAPTURE(path, "\\A\\$\\{?(?:GITHUB_WORKSPACE|CI_PROJECT_DIR)\\}?/*(.*)");
    if (below) {
        folder = ".";
        path = below;
    }
    if (MATCHES(path, "^[/~]|[$`*[:cntrl:]]") || strlen(folder) + strlen(path) > MAX_PATH)
        return NULL;
    /* No path that has come this far can name a root with a control character. */
    g_autofree char *joined = g_strconcat("/\1/", folder, "/", path, NULL);
    g_autofree char *whole = g_canonicalize_filename(joined, "/");
    if (g_str_equal(whole, "/\1"))
        return g_strdup(".");
    return g_str_has_prefix(whole, "/\1/") ? g_strdup(whole + 3) : NULL;
}
