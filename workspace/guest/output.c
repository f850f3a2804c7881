#include "workspace/guest/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/mask.h"
#include "base/text.h"

enum { MAX_SAVED_FILES = 40, LINE_SEARCH_BYTES = 200, MAX_FRAME_BYTES = 4096 };

struct Output {
    size_t limit;
    Mask *mask;
    /* Everything so far, until there is too much and the file takes over. */
    GString *unsaved;
    const char *folder;
    char *path;
    int fd;
    GError *save_failure;
    /* The unread part: `head`, then `dropped` bytes, then `tail`. */
    GString *head, *tail;
    uint64_t dropped;
    /* The last line, which a progress bar may yet redraw, and what has come since a carriage return in it. */
    GString *line, *redraw;
    bool has_returned;
};

Output *output_new(size_t limit, const json_t *env, const char *folder)
{
    Output *output = g_new(Output, 1);
    *output = (Output){.limit = limit,
                       .mask = mask_new(env),
                       .unsaved = folder ? g_string_new(NULL) : NULL,
                       .folder = folder,
                       .fd = -1,
                       .head = g_string_new(NULL),
                       .tail = g_string_new(NULL),
                       .line = g_string_new(NULL),
                       .redraw = g_string_new(NULL)};
    return output;
}

static void string_free(GString *string)
{
    g_string_free(string, TRUE);
}

void output_free(Output *output)
{
    mask_free(output->mask);
    g_clear_pointer(&output->unsaved, string_free);
    g_free(output->path);
    fd_close(&output->fd);
    g_clear_error(&output->save_failure);
    string_free(output->head);
    string_free(output->tail);
    string_free(output->line);
    string_free(output->redraw);
    g_free(output);
}

static void remove_oldest_if_crowded(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autofree char *oldest = NULL;
    int64_t oldest_ns = INT64_MAX;
    unsigned count = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing)); count++) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) < 0)
            continue;
        int64_t changed_ns = status.st_ctim.tv_sec * INT64_C(1000000000) + status.st_ctim.tv_nsec;
        if (changed_ns < oldest_ns) {
            oldest_ns = changed_ns;
            g_free(oldest);
            oldest = g_steal_pointer(&path);
        }
    }
    if (count >= MAX_SAVED_FILES && oldest)
        g_unlink(oldest);
}

static void write_to_file(Output *output, const GString *text)
{
    if (output->fd < 0 || fd_write_all(output->fd, text->str, text->len, &output->save_failure))
        return;
    /* A part is of little use, and the disk is probably full. */
    g_unlink(output->path);
    fd_close(&output->fd);
}

static void start_file(Output *output)
{
    g_autoptr(GString) so_far = g_steal_pointer(&output->unsaved);
    g_mkdir_with_parents(output->folder, 0700);
    remove_oldest_if_crowded(output->folder);
    output->path = g_build_filename(output->folder, "XXXXXX.log", NULL);
    output->fd = g_mkstemp_full(output->path, O_WRONLY | O_CLOEXEC, 0600);
    if (output->fd < 0)
        fail_errno(&output->save_failure, errno, "making a file in %s", output->folder);
    write_to_file(output, so_far);
}

static void save(Output *output, const GString *text)
{
    if (!output->unsaved)
        write_to_file(output, text);
    else if (g_string_append_len(output->unsaved, text->str, (gssize)text->len)->len > output->limit)
        start_file(output);
}

static void keep(Output *output, const GString *text)
{
    size_t head_limit = output->limit / 2;
    size_t for_head = MIN(text->len, head_limit - output->head->len);
    g_string_append_len(output->head, text->str, (gssize)for_head);
    g_string_append_len(output->tail, text->str + for_head, (gssize)(text->len - for_head));
    size_t tail_limit = output->limit - head_limit;
    size_t excess = output->tail->len > tail_limit ? output->tail->len - tail_limit : 0;
    g_string_erase(output->tail, 0, (gssize)excess);
    output->dropped += excess;
}

/* Anything but escape sequences, which only clear the line or set a colour. */
static bool draws_text(const GString *frame)
{
    const char *at = frame->str;
    while (at[0] == '\033' && at[1] == '[') {
        at += 2 + strspn(at + 2, "0123456789;:?");
        at += g_ascii_isalpha(*at);
    }
    return at < frame->str + frame->len;
}

/* Takes the line's last state. A carriage return with no text after it, as in CRLF, leaves the line as it was. */
static void end_frame(Output *output)
{
    if (draws_text(output->redraw))
        g_string_append_len(g_string_truncate(output->line, 0), output->redraw->str, (gssize)output->redraw->len);
    g_string_truncate(output->redraw, 0);
}

static void end_line(Output *output, GString *settled)
{
    bool ends_in_return = output->has_returned && output->redraw->len == 0;
    end_frame(output);
    g_string_append_len(settled, output->line->str, (gssize)output->line->len);
    if (ends_in_return)
        g_string_append_c(settled, '\r');
    g_string_truncate(output->line, 0);
    output->has_returned = false;
}

/* Takes off the end an escape sequence that goes to the first column, as a carriage return does. */
static bool take_column_reset(GString *frame)
{
    static const char *const resets[] = {"\033[G", "\033[0G", "\033[1G"};
    for (size_t i = 0; i < G_N_ELEMENTS(resets); i++) {
        size_t length = strlen(resets[i]);
        if (frame->len >= length && memcmp(frame->str + frame->len - length, resets[i], length) == 0)
            return g_string_truncate(frame, frame->len - length);
    }
    return false;
}

/* Appends to `settled` what can no longer be redrawn. */
static void settle(Output *output, const GString *text, GString *settled)
{
    for (const char *at = text->str, *end = at + text->len; at < end;) {
        GString *frame = output->has_returned ? output->redraw : output->line;
        size_t length = strcspn(at, "\r\nG");
        g_string_append_len(frame, at, (gssize)length);
        at += length;
        if (at < end && (*at == '\r' || (*at == 'G' && take_column_reset(g_string_append_c(frame, 'G'))))) {
            end_frame(output);
            output->has_returned = true;
        } else if (at < end && *at == '\n') {
            end_line(output, settled);
            g_string_append_c(settled, '\n');
        } else if (at < end && *at == '\0') {
            g_string_append_c(frame, '\0');
        }
        at += at < end;
        if (frame->len > MAX_FRAME_BYTES && at[-1] != '\r')
            end_line(output, settled);
    }
}

static void accept_piece(Output *output, const char *data, size_t size, bool last)
{
    g_autoptr(GString) masked = g_string_sized_new(size);
    mask_feed(output->mask, data, size, last, masked);
    save(output, masked);
    g_autoptr(GString) settled = g_string_sized_new(masked->len);
    settle(output, masked, settled);
    if (last)
        end_line(output, settled);
    keep(output, settled);
}

void output_add(Output *output, const char *data, size_t size)
{
    accept_piece(output, data, size, false);
}

void output_finish(Output *output)
{
    accept_piece(output, "", 0, true);
    fd_close(&output->fd);
    g_clear_pointer(&output->unsaved, string_free);
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Cuts fall at the end of a line if one is near, and else between characters. */
static size_t head_end(const GString *head)
{
    size_t searched = MIN(head->len, LINE_SEARCH_BYTES);
    const char *newline = memrchr(head->str + head->len - searched, '\n', searched);
    if (newline)
        return (size_t)(newline + 1 - head->str);
    size_t end = head->len;
    while (end > 0 && head->len - end < 3 && continues_character(head->str[end - 1]))
        end--;
    return end > 0 && (unsigned char)head->str[end - 1] >= 0xC0 ? end - 1 : head->len;
}

static size_t tail_start(const GString *tail)
{
    const char *newline = memchr(tail->str, '\n', MIN(tail->len / 2, LINE_SEARCH_BYTES));
    if (newline)
        return (size_t)(newline + 1 - tail->str);
    size_t start = 0;
    while (start < 3 && continues_character(tail->str[start]))
        start++;
    return start;
}

static void append_gap(const Output *output, uint64_t left_out, GString *text)
{
    g_autofree char *size = text_size(left_out);
    if (text->len > 0 && text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
    g_string_append_printf(text, "[… %s left out", size);
    if (output->save_failure)
        g_string_append_printf(text, " and not saved: %s", output->save_failure->message);
    else if (output->path)
        g_string_append_printf(text, "; the whole output is in %s", output->path);
    g_string_append(text, " …]\n");
}

char *output_text(const Output *output, bool *cut)
{
    *cut = output->dropped > 0;
    size_t end = *cut ? head_end(output->head) : output->head->len;
    size_t start = *cut ? tail_start(output->tail) : 0;
    g_autoptr(GString) text = g_string_new_len(output->head->str, (gssize)end);
    if (*cut)
        append_gap(output, output->head->len - end + output->dropped + start, text);
    g_string_append_len(text, output->tail->str + start, (gssize)(output->tail->len - start));
    const GString *line = draws_text(output->redraw) ? output->redraw : output->line;
    g_string_append_len(text, line->str, (gssize)line->len);
    return text_from_bytes(text->str, text->len);
}

void output_mark_read(Output *output)
{
    g_string_truncate(output->head, 0);
    g_string_truncate(output->tail, 0);
    output->dropped = 0;
    g_string_truncate(output->line, 0);
    g_string_truncate(output->redraw, 0);
}
