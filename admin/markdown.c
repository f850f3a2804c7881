#include "admin/markdown.h"

#include "base/channel.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/log.h"
#include "base/process.h"
#include "base/secret.h"

enum { ONE_TEXT_S = 5, ALL_TEXTS_S = 15 };

/* Masked before, since markup can split a token, and after, since escapes can spell one. */
static bool attach_one(int socket_fd, json_t *row, const char *member, Wait wait)
{
    g_autofree char *masked = secret_mask(json_get_text(row, member, ""));
    json_auto_t *request = json_pack("{s:o}", "text", json_text(masked));
    g_autoptr(GBytes) nothing = NULL;
    json_auto_t *reply =
        frame_send(socket_fd, request, NULL, wait, NULL) ? frame_receive(socket_fd, 0, &nothing, wait, NULL) : NULL;
    return reply && json_object_set_new(row, "markdown", secret_mask_json(json_object_get(reply, "tree"))) == 0;
}

/* Advances `*next` to the end, or past a text that the helper did not survive. */
static bool run_helper(json_t *rows, size_t *next, const char *member, Wait wait, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return false;
    g_autofree char *path = process_helper_path("thimble-markdown");
    const ProcessSpec spec = {.argv = (const char *[]){path, NULL}, .fds = (int[]){theirs, -1, -1}, .fd_count = 3};
    pid_t pid = process_spawn(&spec, error);
    if (pid < 0)
        return false;
    fd_close(&theirs);
    while (*next < json_array_size(rows) &&
           attach_one(ours, json_array_get(rows, (*next)++), member, wait_within(wait, ONE_TEXT_S)))
        continue;
    process_wait(pid, NULL, wait_within(wait, 0), NULL);
    return true;
}

void markdown_attach(json_t *rows, const char *member, Wait wait)
{
    wait = wait_within(wait, ALL_TEXTS_S);
    g_autoptr(GError) error = NULL;
    for (size_t next = 0; next < json_array_size(rows) && wait_check(wait, NULL) && !error;)
        if (!run_helper(rows, &next, member, wait, &error))
            log_warn("reading Markdown for the page: %s", error->message);
}
