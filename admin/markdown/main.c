/* thimble-markdown: answers each frame {"text"} on descriptor 0 with {"tree"}, until that closes. */
#include <unistd.h>

#include "admin/markdown/tree.h"
#include "base/confine/confine.h"
#include "base/frame.h"
#include "base/worker.h"

enum { MAX_MEMORY = 512 << 20, LIFETIME_S = 60 };

static bool answer_one(void)
{
    g_autoptr(GBytes) nothing = NULL;
    json_auto_t *request = frame_receive(STDIN_FILENO, 0, &nothing, wait_seconds(LIFETIME_S, NULL), NULL);
    const json_t *text = json_object_get(request, "text");
    json_auto_t *reply =
        json_is_string(text)
            ? json_pack("{s:o}", "tree", markdown_tree(json_string_value(text), json_string_length(text)))
            : NULL;
    return reply && frame_send(STDIN_FILENO, reply, NULL, wait_seconds(LIFETIME_S, NULL), NULL);
}

int main(void)
{
    /* In case the service dies, and nobody is left to end a parser that is stuck. */
    alarm(LIFETIME_S);
    if (!confine_memory(MAX_MEMORY, NULL) || !worker_become(NULL) || !confine_self(&(Confinement){0}, NULL))
        _exit(1);
    while (answer_one())
        continue;
    /* Exit handlers, a sanitizer's among them, need calls that have been given up. */
    _exit(0);
}
