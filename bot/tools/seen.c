#include "bot/tools/seen.h"

#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/store/seen_files.h"

enum { SHORT_FILE_BYTES = 20000 };

static bool note(const ToolCall *call, const char *path, int64_t digest, GError **error)
{
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    return call->context->direct ||
           seen_file_add(call->tools->store, call->context->thread->id, canonical, digest, error);
}

/* Whether the call asked for less than the whole of a file that one call can show. */
static bool asks_for_part(const ToolCall *call, const FileReader *file)
{
    if (file_reader_size(file) > SHORT_FILE_BYTES)
        return false;
    size_t size = 0;
    const char *text = g_bytes_get_data(file_reader_head(file), &size);
    int64_t lines = 0, last = json_get_int(call->args, "end_line", 0);
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n' || i + 1 == size;
    return json_get_int(call->args, "start_line", 1) > 1 || (last > 0 && last < lines);
}

bool seen_note_read(const ToolCall *call, const char *path, FileReader *file, GError **error)
{
    /* A part starts the guard, but cannot show that a later change was seen. */
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    bool is_guarded = false;
    if (asks_for_part(call, file) &&
        !seen_file_has_path(call->tools->store, call->context->thread->id, canonical, &is_guarded, error))
        return false;
    int64_t digest = 0;
    return is_guarded || (file_reader_digest(file, &digest, error) && note(call, path, digest, error));
}

bool seen_note_write(const ToolCall *call, const char *path, GBytes *content, GError **error)
{
    return note(call, path, content_digest(content), error);
}

/* Sets `*digest` if the file has changed unseen. */
static bool find_change(const ToolCall *call, const char *path, FileReader *file, bool *changed, int64_t *digest,
                        GError **error)
{
    Store *store = call->tools->store;
    int64_t thread = call->context->thread->id;
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    bool is_guarded = false, is_seen = true;
    bool found = seen_file_has_path(store, thread, canonical, &is_guarded, error) &&
                 (!is_guarded || (file_reader_digest(file, digest, error) &&
                                  seen_file_has_digest(store, thread, *digest, &is_seen, error)));
    *changed = !is_seen;
    return found;
}

bool seen_check_write(const ToolCall *call, const char *path, FileReader *old, GBytes *content, GError **error)
{
    bool changed = false;
    int64_t digest = 0;
    if (old && !find_change(call, path, old, &changed, &digest, error))
        return false;
    /* A write that is repeated after a restart finds its own content. */
    return !changed || digest == content_digest(content) ||
           fail(error, ERROR_CONFLICT,
                "%s has changed since you last read or wrote it, so it was not replaced" NEXT_STEP
                "Read all of it again with read_file, without `ref`, and then write it.",
                json_get_text(call->args, "path", ""));
}

static FileReader *reader_of(const ToolCall *call, const char *path, int fd, GError **error)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return or_null(fail_errno(error, errno, "reading %s", path));
    return file_reader_take_fd(copy, path, G_MAXSIZE, call->context->wait, error);
}

bool seen_note_edit(const ToolCall *call, const char *path, int old, int edited, GError **error)
{
    g_autoptr(FileReader) before = reader_of(call, path, old, error);
    g_autoptr(FileReader) after = before ? reader_of(call, path, edited, error) : NULL;
    bool changed = false;
    int64_t digest = 0;
    return after && find_change(call, path, before, &changed, &digest, error) &&
           (changed || seen_note_read(call, path, after, error));
}
