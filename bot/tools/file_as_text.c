#include "bot/tools/file_as_text.h"

#include <unistd.h>

#include "base/channel.h"
#include "base/document_kind.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/process.h"
#include "base/saved_text.h"
#include "base/semaphore.h"
#include "base/text.h"
#include "bot/store/files.h"
#include "bot/tools/document/limits.h"

enum { MAX_HELPERS = 4, QUEUE_S = 60, HELPER_EXIT_S = 5, MAX_SUMMARY_BYTES = 3000, MAX_UTF16_BYTES = 8 << 20 };

/* Each may take a gigabyte. */
static Semaphore helpers = SEMAPHORE_INITIALIZER(MAX_HELPERS);

bool file_needs_converting(GBytes *head)
{
    return document_kind(head) != DOCUMENT_NONE || saved_text_mark(head) == MARK_UTF16;
}

static char *receive_summary(int socket_fd, Wait wait, GError **error)
{
    g_autoptr(GBytes) nothing = NULL;
    json_auto_t *reply = frame_receive(socket_fd, 0, &nothing, wait_within(wait, DOCUMENT_DEADLINE_S), NULL);
    if (json_object_get(reply, "error"))
        return or_null(fail_from_json(error, json_object_get(reply, "error")));
    const char *summary = json_get_text(reply, "summary", NULL);
    if (summary || !wait_check(wait, error))
        return summary ? text_clip(summary, MAX_SUMMARY_BYTES) : NULL;
    return or_null(
        fail(error, ERROR_TOO_LARGE,
             "it could not be read within %d s and %d GiB of memory, so it is too large or is damaged" NEXT_STEP
             "Ask for a smaller file, or for the part that matters.",
             DOCUMENT_DEADLINE_S, DOCUMENT_MAX_MEMORY >> 30));
}

static char *run_helper(const json_t *request, int input, int output, Wait wait, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return NULL;
    g_autofree char *path = process_helper_path("thimble-document");
    const int fds[] = {theirs, -1, -1, [DOCUMENT_INPUT_FD] = input, [DOCUMENT_OUTPUT_FD] = output};
    const ProcessSpec spec = {.argv = (const char *[]){path, NULL}, .fds = fds, .fd_count = G_N_ELEMENTS(fds)};
    pid_t pid = process_spawn(&spec, error);
    if (pid < 0)
        return NULL;
    fd_close(&theirs);
    char *summary = frame_send(ours, request, NULL, wait, error) ? receive_summary(ours, wait, error) : NULL;
    process_wait(pid, NULL, wait_within(wait, summary ? HELPER_EXIT_S : 0), NULL);
    return summary;
}

static char *convert_document(const json_t *request, int input, int output, Wait wait, GError **error)
{
    if (!semaphore_acquire(&helpers, wait_within(wait, QUEUE_S), error))
        return or_null(fail_prefix(error, "waiting for other documents to be read"));
    char *summary = run_helper(request, input, output, wait, error);
    semaphore_release(&helpers);
    return summary;
}

static char *convert_utf16(int input, int output, GError **error)
{
    size_t size = 0;
    g_autoptr(GBytes) content = fd_read_head(input, MAX_UTF16_BYTES, &size, error);
    if (content && size > MAX_UTF16_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE,
                            "it is text in UTF-16, of more than %d MiB" NEXT_STEP
                            "Read a copy made with `iconv -f UTF-16 -t UTF-8`.",
                            MAX_UTF16_BYTES >> 20));
    g_autoptr(GString) text = content ? saved_text_decode(content, false, error) : NULL;
    if (!text || !fd_write_all(output, text->str, text->len, error))
        return NULL;
    return g_strdup("text in UTF-16. edit_file cannot change it: use `iconv` or python, and keep its encoding.");
}

FileReader *file_as_text(FileReader *file, Store *store, char **summary, Wait wait, GError **error)
{
    auto_fd int input = file_reader_copy(file, store, error);
    auto_fd int output = input < 0 ? -1 : files_open_temporary(store, error);
    if (output < 0)
        return NULL;
    json_auto_t *request = json_object();
    *summary = document_kind(file_reader_head(file)) == DOCUMENT_NONE
                   ? convert_utf16(input, output, error)
                   : convert_document(request, input, output, wait, error);
    return *summary ? file_reader_take_fd(fd_steal(&output), "its text", 4 * DOCUMENT_MAX_TEXT, wait, error) : NULL;
}

FileReader *web_page_as_text(int body, const char *url, const char *content_type, Store *store, char **summary,
                             Wait wait, GError **error)
{
    auto_fd int output = files_open_temporary(store, error);
    json_auto_t *request = json_pack("{s:o, s:o}", "url", json_text(url), "content_type", json_text(content_type));
    *summary = output < 0 ? NULL : convert_document(request, body, output, wait, error);
    return *summary ? file_reader_take_fd(fd_steal(&output), "its text", 4 * DOCUMENT_MAX_WEB_TEXT, wait, error) : NULL;
}
