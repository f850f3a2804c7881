/* thimble-document: turns one PDF, workbook or web page into text. See limits.h. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/confine/confine.h"
#include "base/document_kind.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/worker.h"
#include "bot/tools/document/extract.h"
#include "bot/tools/document/limits.h"

/* Poppler's tables of characters, and iconv's modules. */
static const char *const readable[] = {"/usr/share/poppler", "/usr/lib", NULL};

static bool confine(GError **error)
{
    return confine_memory(DOCUMENT_MAX_MEMORY, error) && worker_become(error) &&
           confine_self(&(Confinement){.abilities = CONFINE_READ_FILES, .readable = readable}, error);
}

static bool convert(const json_t *request, Extract *extract, GError **error)
{
    /* The one kind of file that can still be opened by name afterwards. */
    auto_fd int copy = memfd_create("workbook", MFD_CLOEXEC);
    if (copy < 0)
        return fail_errno(error, errno, "making a file in memory");
    g_autoptr(GMappedFile) file = confine(error) ? g_mapped_file_new_from_fd(DOCUMENT_INPUT_FD, FALSE, error) : NULL;
    if (!file)
        return false;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    DocumentKind kind = document_kind(content);
    const char *url = json_get_text(request, "url", NULL);
    extract->is_from_web = url != NULL;
    extract->max_bytes = url ? DOCUMENT_MAX_WEB_TEXT : DOCUMENT_MAX_TEXT;
    if (url && kind == DOCUMENT_NONE)
        return extract_web_text(content, url, json_get_text(request, "content_type", ""), extract, error);
    if (kind == DOCUMENT_PDF)
        return extract_pdf(content, extract, error);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", copy);
    return (kind != DOCUMENT_COMPOUND || fd_write_all(copy, data, size, error)) &&
           extract_workbook(content, path, extract, error);
}

int main(void)
{
    /* In case the service dies, and nobody is left to end a parser that is stuck. */
    alarm(2 * DOCUMENT_DEADLINE_S);
    g_autoptr(GError) error = NULL;
    g_auto(Extract) extract = extract_begin();
    g_autoptr(GBytes) nothing = NULL;
    json_auto_t *request = frame_receive(STDIN_FILENO, 0, &nothing, wait_seconds(DOCUMENT_DEADLINE_S, NULL), &error);
    bool done = request && convert(request, &extract, &error) &&
                fd_write_all(DOCUMENT_OUTPUT_FD, extract.text->str, extract.text->len, &error);
    json_auto_t *message = done ? json_pack("{s:o}", "summary", json_text(extract.summary->str))
                                : json_pack("{s:o}", "error", error_to_json(error));
    frame_send(STDIN_FILENO, message, NULL, wait_seconds(DOCUMENT_DEADLINE_S, NULL), NULL);
    /* Exit handlers, a sanitizer's among them, need calls that have been given up. */
    _exit(done ? 0 : 1);
}
