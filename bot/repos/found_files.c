#include "bot/repos/found_files.h"

#include "base/fd.h"
#include "base/saved_text.h"
#include "git/repo/members.h"

static void found_file_free(void *data)
{
    FoundFile *file = data;
    g_free(file->path);
    g_free(file->problem);
    g_bytes_unref(file->content);
    g_free(file);
}

static GPtrArray *split_files(const json_t *listed, GBytes *all, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(found_file_free);
    for (size_t i = 0, offset = 0; i < json_array_size(listed); i++) {
        const char *path = NULL, *problem = NULL;
        int64_t size = 0;
        if (!members_parse(json_array_get(listed, i),
                           MEMBERS({"path", .text = &path}, {"size", .size = &size},
                                   {"problem", .nullable = true, .text = &problem}),
                           error))
            return NULL;
        if ((size_t)size > g_bytes_get_size(all) - offset)
            return or_null(fail(error, ERROR_FAILED, "the git job gave less than it listed"));
        FoundFile *file = g_new(FoundFile, 1);
        *file = (FoundFile){g_strdup(path), g_strdup(problem),
                            problem ? NULL : g_bytes_new_from_bytes(all, offset, (size_t)size)};
        g_ptr_array_add(files, file);
        offset += (size_t)size;
    }
    return g_steal_pointer(&files);
}

GPtrArray *found_files_read(const Tree *tree, const char *const *paths, size_t limit, Wait wait, GError **error)
{
    json_t *wanted = json_array();
    for (; *paths; paths++)
        json_array_append_new(wanted, json_text(*paths));
    json_auto_t *args = json_pack("{s:o, s:I}", "paths", wanted, "limit", (json_int_t)limit);
    auto_fd int fd = -1;
    json_auto_t *reply = tree_run(tree, "find", "", args, &fd, wait, error);
    json_t *listed = NULL;
    if (!reply || !members_parse(reply, MEMBERS({"files", .array = &listed}), error))
        return NULL;
    g_autoptr(GBytes) all = fd_read_all(fd, limit * json_array_size(wanted), error);
    return all ? split_files(listed, all, error) : NULL;
}

char *found_file_text(const Tree *tree, const char *path, size_t limit, Wait wait, GError **error)
{
    g_autoptr(GPtrArray) files = found_files_read(tree, (const char *[]){path, NULL}, limit, wait, error);
    if (!files || files->len == 0)
        return files ? or_null(fail(error, ERROR_NOT_FOUND, "there is no %s", path)) : NULL;
    const FoundFile *file = files->pdata[0];
    g_autofree char *flaw = NULL;
    return file->content ? saved_text_shown(file->content, &flaw, error)
                         : or_null(fail(error, ERROR_INVALID, "%s: %s", path, file->problem));
}
