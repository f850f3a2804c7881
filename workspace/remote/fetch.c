#include <unistd.h>

#include "base/channel.h"
#include "workspace/remote/remote.h"

bool remote_list(Remote *remote, bool for_push, GError **error)
{
    json_t *args =
        json_pack("{s:s, s:b, s:b}", "repo", remote->repo, "for_push", for_push, "in_script", remote_is_in_script());
    json_auto_t *listed = service_call("service.git.list", args, NULL, NULL, error);
    if (!listed)
        return false;
    json_decref(remote->refs);
    remote->refs = json_incref(json_object_get(listed, "refs"));
    const char *head = json_get_text(listed, "head", "");
    if (!for_push && json_object_get(remote->refs, head))
        printf("@%s HEAD\n", head);
    const char *name = NULL;
    json_t *id = NULL;
    /* With its value withheld, git sends a push to someone else's ref on to the gate, which says why not, instead of
     * answering "up to date" or "fetch first" itself. */
    json_object_foreach (remote->refs, name, id) {
        bool shown = !for_push || json_array_has_text(json_object_get(listed, "own"), name);
        if (!for_push || !g_str_has_suffix(name, "^{}"))
            printf("%s %s\n", shown ? json_string_value(id) : "?", name);
    }
    return true;
}

static json_t *local_tips(GError **error)
{
    const char *args[] = {"for-each-ref", "--count=1000", "--sort=-committerdate", "--format=%(objectname)", NULL};
    g_autofree char *output = local_git_output(args, NULL, error);
    if (!output)
        return NULL;
    g_auto(GStrv) ids = g_strsplit(output, "\n", -1);
    json_t *tips = json_array();
    for (char **id = ids; *id; id++)
        json_array_append_new(tips, json_string(*id));
    return tips;
}

static bool receive_pack(const char *transfer, int64_t offset, int64_t size, GError **error)
{
    int ours = -1, theirs = -1;
    if (!pipe_open(&theirs, &ours, 0, error))
        return false;
    pid_t pid = local_git_start((const char *[]){"index-pack", "--stdin", "--fix-thin", NULL}, theirs, -1, error);
    close(theirs);
    bool received = pid >= 0 && service_download(transfer, offset, size, ours, error);
    close(ours);
    return local_git_finish(pid, received ? error : NULL) && received;
}

bool remote_fetch(const Remote *remote, json_t *wants, GError **error)
{
    json_t *haves = local_tips(error);
    if (!haves)
        return false;
    json_t *args = json_pack("{s:s, s:O, s:o}", "repo", remote->repo, "wants", wants, "haves", haves);
    json_auto_t *packed = service_call("service.git.pack", args, NULL, NULL, error);
    const json_t *sizes = json_object_get(packed, "sizes");
    int64_t offset = 0;
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        int64_t size = json_integer_value(json_array_get(sizes, i));
        if (!receive_pack(json_get_text(packed, "transfer", ""), offset, size, error))
            return false;
        offset += size;
    }
    return packed != NULL;
}
