#include "bot/skills/bundle.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "bot/skills/front_matter.h"
#include "bot/store/files.h"

enum { MAX_PATH_BYTES = 200, DIGEST_LENGTH = 32 };

typedef struct {
    char *path;
    GBytes *content;
    bool executable;
} Entry;

struct Bundle {
    GArray *entries; /* by path */
    size_t bytes;
};

static void entry_clear(void *data)
{
    Entry *entry = data;
    g_free(entry->path);
    g_bytes_unref(entry->content);
}

static const Entry *entry_at(const Bundle *bundle, size_t index)
{
    return &g_array_index(bundle->entries, Entry, index);
}

Bundle *bundle_new(void)
{
    Bundle *bundle = g_new0(Bundle, 1);
    bundle->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(bundle->entries, entry_clear);
    return bundle;
}

void bundle_free(Bundle *bundle)
{
    g_array_unref(bundle->entries);
    g_free(bundle);
}

bool bundle_skips(const char *path)
{
    return g_regex_match_simple(
        "(^|/)(\\.|(__pycache__|node_modules|__MACOSX|Icon\r|(?i:thumbs\\.db|desktop\\.ini))(/|$))", path, G_REGEX_RAW,
        0);
}

static bool check_path(const char *path, GError **error)
{
    if (strlen(path) <= MAX_PATH_BYTES && g_utf8_validate(path, -1, NULL) && !bundle_skips(path) &&
        g_regex_match_simple("\\A[^/\\p{C}]+(/[^/\\p{C}]+)*\\z", path, 0, 0))
        return true;
    g_autofree char *valid = text_from_bytes(path, strlen(path));
    g_autofree char *shown = text_one_line(valid, MAX_PATH_BYTES);
    return fail(error, ERROR_INVALID, "'%s' must be a relative path of at most %d bytes, with no hidden part", shown,
                MAX_PATH_BYTES);
}

static bool lies_within(const char *path, const char *other)
{
    return g_str_has_prefix(path, other) && (path[strlen(other)] == '/' || path[strlen(other)] == '\0');
}

bool bundle_is_instructions(const char *path)
{
    return g_ascii_strcasecmp(path, SKILL_FILE) == 0;
}

char *bundle_folder_of(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return bundle_is_instructions(name) ? g_path_get_dirname(path) : g_strdup(path);
}

/* A script with CRLF or a byte order mark does not run, or runs wrongly. Other files are kept as they came. */
static Entry entry_of(const char *path, GBytes *content, bool executable)
{
    g_autoptr(GString) text = saved_text_decode(content, false, NULL);
    bool is_text = text && strlen(text->str) == text->len;
    bool is_program = is_text && g_str_has_prefix(text->str, "#!");
    if (!is_program && !(is_text && g_str_has_suffix(path, ".sh")))
        return (Entry){g_strdup(path), g_bytes_ref(content), executable};
    /* Windows, where such a file was saved, has no mode to say that it is a program. */
    executable |= is_program && text->len != g_bytes_get_size(content);
    return (Entry){g_strdup(path), g_string_free_to_bytes(g_steal_pointer(&text)), executable};
}

bool bundle_add(Bundle *bundle, const char *path, GBytes *content, bool executable, GError **error)
{
    path = bundle_is_instructions(path) ? SKILL_FILE : path;
    if (!check_path(path, error))
        return false;
    if (bundle->entries->len == SKILL_MAX_FILES || bundle->bytes + g_bytes_get_size(content) > SKILL_MAX_BYTES)
        return fail(error, ERROR_TOO_LARGE, "a skill may have at most %d files and %d MiB", SKILL_MAX_FILES,
                    SKILL_MAX_BYTES >> 20);
    unsigned place = 0;
    for (size_t i = 0; i < bundle->entries->len; i++) {
        const char *other = entry_at(bundle, i)->path;
        if (lies_within(path, other) || lies_within(other, path))
            return fail(error, ERROR_INVALID, "the paths '%s' and '%s' clash", other, path);
        place += strcmp(other, path) < 0;
    }
    Entry entry = entry_of(path, content, executable);
    g_array_insert_val(bundle->entries, place, entry);
    bundle->bytes += g_bytes_get_size(content);
    return true;
}

bool bundle_add_saved(Bundle *bundle, const char *path, GBytes *content, bool executable, GError **error)
{
    g_autofree char *clean = g_utf8_normalize(path, -1, G_NORMALIZE_NFC) ?: g_strdup(path);
    g_strdelimit(clean, "\\", '/');
    bool climbs = g_regex_match_simple("(^|/)\\.\\.?(/|$)", clean, G_REGEX_RAW, 0);
    return (bundle_skips(clean) && !climbs) || bundle_add(bundle, clean, content, executable, error);
}

/* `inner` is the way from the skill's folder, "" for that itself. */
static bool add_folder(Bundle *bundle, const char *root, const char *inner, GError **error)
{
    g_autofree char *folder = g_build_filename(root, inner, NULL);
    if (g_file_test(folder, G_FILE_TEST_IS_REGULAR))
        return fail(error, ERROR_INVALID,
                    "%s is a file" NEXT_STEP "Name the folder that holds " SKILL_FILE ", and unpack an archive first.",
                    folder);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, &cause);
    if (!listing)
        return fail(
            error, g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_ACCES) ? ERROR_PERMISSION_DENIED : ERROR_NOT_FOUND,
            "%s", cause->message);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(inner, name, NULL);
        g_autofree char *whole = g_build_filename(root, path, NULL);
        struct stat status;
        if (bundle_skips(path))
            continue;
        if (lstat(whole, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
            return fail(error, ERROR_INVALID, "%s is a link or a special file, which a skill may not hold", whole);
        g_autoptr(GBytes) content = S_ISREG(status.st_mode) ? file_read(whole, SKILL_MAX_BYTES, error) : NULL;
        if (S_ISDIR(status.st_mode)
                ? !add_folder(bundle, root, path, error)
                : !content || !bundle_add_saved(bundle, path, content, status.st_mode & S_IXUSR, error))
            return false;
    }
    return true;
}

Bundle *bundle_read_folder(const char *folder, GError **error)
{
    g_autoptr(Bundle) bundle = bundle_new();
    return add_folder(bundle, folder, "", error) ? g_steal_pointer(&bundle) : NULL;
}

json_t *bundle_to_json(const Bundle *bundle)
{
    json_t *files = json_array();
    for (size_t i = 0; i < bundle->entries->len; i++) {
        const Entry *entry = entry_at(bundle, i);
        g_autofree char *base64 =
            g_base64_encode(g_bytes_get_data(entry->content, NULL), g_bytes_get_size(entry->content));
        json_array_append_new(files, json_pack("{s:s, s:s, s:b}", "path", entry->path, "base64", base64, "executable",
                                               entry->executable));
    }
    return files;
}

Bundle *bundle_from_json(const json_t *files, bool saved, GError **error)
{
    g_autoptr(Bundle) bundle = bundle_new();
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        const char *base64 = json_get_text(file, "base64", NULL);
        const char *text = base64 ? "" : json_require_text(file, "content", error);
        if (!text)
            return NULL;
        gsize size = strlen(text);
        void *data = base64 ? (void *)g_base64_decode(base64, &size) : g_strdup(text);
        g_autoptr(GBytes) content = g_bytes_new_take(data, size);
        bool executable = json_get_bool(file, "executable", g_str_has_prefix(text, "#!"));
        if (!(saved ? bundle_add_saved : bundle_add)(bundle, json_get_text(file, "path", ""), content, executable,
                                                     error))
            return NULL;
    }
    return g_steal_pointer(&bundle);
}

static json_t *read_instructions(const Bundle *bundle, GError **error)
{
    for (size_t i = 0; i < bundle->entries->len; i++) {
        if (!g_str_equal(entry_at(bundle, i)->path, SKILL_FILE))
            continue;
        g_autofree char *text = text_from_saved_file(entry_at(bundle, i)->content, error);
        if (text && strlen(text) > SKILL_MAX_INSTRUCTION_BYTES)
            return or_null(fail(error, ERROR_TOO_LARGE,
                                SKILL_FILE " is longer than %d KiB" NEXT_STEP
                                           "Move the details to other files, and refer to those.",
                                SKILL_MAX_INSTRUCTION_BYTES >> 10));
        json_t *skill = text ? front_matter_read(text, error) : NULL;
        return skill ? skill : or_null(fail_prefix(error, SKILL_FILE));
    }
    return or_null(fail(error, ERROR_INVALID,
                        "there is no " SKILL_FILE " at the top of the skill's folder" NEXT_STEP
                        "Name the folder that holds it."));
}

bool bundle_store(Store *store, const Bundle *bundle, Skill *skill, GError **error)
{
    json_auto_t *front_matter = read_instructions(bundle, error);
    if (!front_matter)
        return false;
    skill->name = g_strdup(json_string_value(json_object_get(front_matter, "name")));
    skill->description = g_strdup(json_string_value(json_object_get(front_matter, "description")));
    skill->files = json_array();
    for (size_t i = 0; i < bundle->entries->len; i++) {
        const Entry *entry = entry_at(bundle, i);
        json_auto_t *stored = files_add(store, entry->path, entry->content, error);
        if (!stored)
            return false;
        json_array_append_new(
            skill->files, json_pack("{s:s, s:O, s:O, s:b}", "path", entry->path, "id", json_object_get(stored, "id"),
                                    "size", json_object_get(stored, "size"), "executable", entry->executable));
    }
    g_autofree char *listed = json_format(skill->files);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, listed, -1);
    skill->digest = g_strndup(digest, DIGEST_LENGTH);
    return true;
}
