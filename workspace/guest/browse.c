#include "workspace/guest/browse.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/browse/page.h"
#include "base/browse/pattern.h"
#include "base/browse/search.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/mask.h"

enum { MAX_NAMES_BYTES = 256 << 20, SMALL_FILE_BYTES = 128 << 10, MAX_THREADS = 8 };

typedef struct {
    const json_t *args, *env;
    const char *folder;
} Request;

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv browse_folder_names(void *unused G_GNUC_UNUSED, const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

static void drop_repeats(GPtrArray *sorted)
{
    guint kept = 0;
    for (guint i = 0; i < sorted->len; i++) {
        char *name = g_steal_pointer(&sorted->pdata[i]);
        if (kept > 0 && g_str_equal(name, sorted->pdata[kept - 1]))
            g_free(name);
        else
            sorted->pdata[kept++] = name;
    }
    g_ptr_array_set_size(sorted, (int)kept);
}

/* Those that the glob takes, sorted, each once. git ends that of an inner repository with a slash. */
static GPtrArray *read_names(const Request *request, GError **error)
{
    g_autoptr(Glob) glob = glob_new(json_get_text(request->args, "glob", ""), error);
    g_autoptr(GBytes) input = glob ? fd_read_all(STDIN_FILENO, MAX_NAMES_BYTES, error) : NULL;
    if (!input)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) path = g_string_new(request->folder);
    size_t size = 0, folder_length = path->len;
    const char *start = g_bytes_get_data(input, &size);
    for (const char *name = start; name < start + size; name += strlen(name) + 1) {
        g_string_append(g_string_truncate(path, folder_length), name);
        if (glob_takes(glob, path->str, folder_length))
            g_ptr_array_add(names, g_strndup(name, strlen(name) - g_str_has_suffix(name, "/")));
    }
    g_ptr_array_sort(names, compare_names);
    drop_repeats(names);
    return names;
}

/* A small file is read into `buffer`, with the fewest system calls. Leaves the cause of a failure in errno. */
static GBytes *read_content(const char *name, char *buffer)
{
    auto_fd int fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
    ssize_t count = fd < 0 ? -1 : read(fd, buffer, SMALL_FILE_BYTES);
    if (count < SMALL_FILE_BYTES)
        return count < 0 ? NULL : g_bytes_new_static(buffer, (size_t)count);
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static const char *data_of(GBytes *content)
{
    return g_bytes_get_data(content, NULL) ?: "";
}

/* Threads take the files in order and rule out those with nothing to show, until enough others are known. */
typedef struct {
    const Search *search;
    const GPtrArray *names;
    bool *ruled_out;
    atomic_uint next;
    _Atomic int64_t hits;
} Sieve;

static void *sift(void *data)
{
    Sieve *sieve = data;
    g_autofree char *buffer = g_malloc(SMALL_FILE_BYTES);
    for (guint i; sieve->hits < search_files_needed(sieve->search) && (i = sieve->next++) < sieve->names->len;) {
        g_autoptr(GBytes) content = read_content(sieve->names->pdata[i], buffer);
        if (content && search_hits(sieve->search, data_of(content), g_bytes_get_size(content)))
            sieve->hits++;
        else
            sieve->ruled_out[i] = content != NULL;
    }
    return NULL;
}

static bool *rule_out(const Search *search, const GPtrArray *names)
{
    Sieve sieve = {.search = search, .names = names, .ruled_out = g_new0(bool, names->len + 1)};
    pthread_t threads[MAX_THREADS];
    guint started = 0, wanted = MIN(g_get_num_processors(), MAX_THREADS) - 1;
    while (started < wanted && pthread_create(&threads[started], NULL, sift, &sieve) == 0)
        started++;
    sift(&sieve);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return sieve.ruled_out;
}

static bool search_file(Search *search, const Request *request, const char *name, char *buffer)
{
    g_autofree char *path = g_strconcat(request->folder, name, NULL);
    g_autoptr(GBytes) content = read_content(name, buffer);
    if (content)
        return search_add(search, path, data_of(content), g_bytes_get_size(content));
    /* git also names links, and files that have been deleted. */
    if (errno != ELOOP && errno != ENOENT && errno != ENOTDIR)
        search_skip(search, path,
                    errno == EISDIR ? "it is a folder, such as a submodule: give it as `path`" : "it cannot be read");
    return true;
}

static char *run_search(const Request *request, GError **error)
{
    g_autoptr(Search) search = search_new(request->args, request->env, error);
    g_autoptr(GPtrArray) names = search ? read_names(request, error) : NULL;
    if (!names)
        return NULL;
    if (names->len == 0)
        search_note_no_files(search);
    g_autofree bool *ruled_out = rule_out(search, names);
    g_autofree char *buffer = g_malloc(SMALL_FILE_BYTES);
    for (guint i = 0; i < names->len; i++)
        if (!ruled_out[i] && !search_file(search, request, names->pdata[i], buffer))
            break;
    return search_text(search);
}

static const char *kind_of(mode_t mode)
{
    return S_ISDIR(mode) ? "folder" : S_ISLNK(mode) ? "link" : mode & S_IXUSR ? "executable" : "file";
}

static char *show_entries(const Request *request, char *const *names, size_t count)
{
    g_auto(Page) page = page_start(request->args, 0, request->env);
    struct stat status;
    for (size_t i = 0; i < count && !page.has_more; i++) {
        g_autofree char *path = g_strconcat(request->folder, names[i], NULL);
        if (!g_str_equal(names[i], ".git") && lstat(names[i], &status) == 0)
            page_add_entry(&page, path, kind_of(status.st_mode), (uint64_t)status.st_size);
    }
    return page_text(&page, "No files.\n");
}

static char *run_list(const Request *request, GError **error)
{
    g_autoptr(GPtrArray) names = read_names(request, error);
    return names ? show_entries(request, (char *const *)names->pdata, names->len) : NULL;
}

static char *run_folder(const Request *request, GError **error G_GNUC_UNUSED)
{
    g_auto(GStrv) names = browse_folder_names(NULL, ".");
    qsort(names, g_strv_length(names), sizeof *names, compare_names);
    return show_entries(request, names, g_strv_length(names));
}

static char *run_page(const Request *request, GError **error G_GNUC_UNUSED)
{
    g_auto(Page) page = page_start(request->args, 0, request->env);
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; (size = getline(&line, &room, stdin)) > 0 && page_add(&page, line, (size_t)size);)
        continue;
    free(line);
    return page_text(&page, "");
}

static json_t *masked_variables(const char *names)
{
    json_t *env = json_pack("{s:s}", MASK_VARIABLE, names);
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    for (char **name = each; *name; name++)
        json_object_set_new(env, *name, json_text(g_getenv(*name)));
    return env;
}

static char *run_action(const char *action, const json_t *args, GError **error)
{
    static const struct {
        const char *name;
        char *(*run)(const Request *request, GError **error);
    } actions[] = {{"search", run_search}, {"list", run_list}, {"folder", run_folder}, {"page", run_page}};
    json_auto_t *env = masked_variables(json_get_text(args, "masked", ""));
    const Request request = {args, env, g_getenv("THIMBLE_FOLDER") ?: ""};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (g_str_equal(actions[i].name, action))
            return actions[i].run(&request, error);
    return or_null(fail(error, ERROR_INVALID, "no action is named '%.64s'", action));
}

int browse_run(const char *action, const char *request)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *args = json_parse(request, strlen(request), &error);
    g_autofree char *text = args ? run_action(action, args, &error) : NULL;
    if (text)
        return !fd_write_all(STDOUT_FILENO, text, strlen(text), NULL);
    json_auto_t *failure = error_to_json(error);
    json_dumpfd(failure, STDOUT_FILENO, JSON_COMPACT);
    return 1;
}
