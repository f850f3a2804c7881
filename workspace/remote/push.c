#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "workspace/remote/remote.h"

#define HEADS "refs/heads/"

/* The commit, less every tip of the remote that is known here, as pack-objects reads them. */
static char *revisions(const Remote *remote, const char *commit, GError **error)
{
    g_autoptr(GString) tips = g_string_new(NULL);
    const char *name = NULL;
    json_t *id = NULL;
    json_auto_t *seen = json_object();
    json_object_foreach (remote->refs, name, id) {
        const char *tip = json_string_value(id);
        if (!json_object_get(seen, tip) && json_object_set(seen, tip, id) == 0)
            g_string_append_printf(tips, "%s\n", tip);
    }
    g_autofree char *found = local_git_output(
        (const char *[]){"cat-file", "--buffer", "--batch-check=^%(objectname)", NULL}, tips->str, error);
    if (!found)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(found, "\n", -1);
    GString *list = g_string_new(NULL);
    g_string_append_printf(list, "%s\n", commit);
    for (char **line = lines; *line; line++)
        if (**line == '^')
            g_string_append_printf(list, "%s\n", *line);
    return g_string_free(list, FALSE);
}

static bool upload_pack(const Remote *remote, const char *commit, const char *transfer, int64_t *size, GError **error)
{
    g_autofree char *list = revisions(remote, commit, error);
    auto_fd int input = list ? text_as_file(list, error) : -1;
    int ours = -1, theirs = -1;
    if (input < 0 || !pipe_open(&ours, &theirs, 0, error))
        return false;
    const char *args[] = {"pack-objects", "-q", "--revs", "--stdout", "--delta-base-offset", NULL};
    pid_t pid = local_git_start(args, input, theirs, error);
    close(theirs);
    bool sent = pid >= 0 && service_upload(transfer, size, ours, error);
    close(ours);
    return local_git_finish(pid, sent ? error : NULL) && sent;
}

/* Appends the objects that are here, and returns where each begins. */
static json_t *upload_lfs(const json_t *wanted, const char *transfer, int64_t offset, GError **error)
{
    g_autofree char *folder = local_git_output((const char *[]){"rev-parse", "--git-common-dir", NULL}, NULL, error);
    json_auto_t *offsets = folder ? json_object() : NULL;
    for (size_t i = 0; folder && i < json_array_size(wanted); i++) {
        const char *oid = json_string_value(json_array_get(wanted, i));
        g_autofree char *path = g_strdup_printf("%s/lfs/objects/%.2s/%.2s/%s", folder, oid, oid + 2, oid);
        auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
        json_object_set_new(offsets, oid, json_integer(fd < 0 ? -1 : offset));
        if (fd >= 0 && !service_upload(transfer, &offset, fd, error))
            return NULL;
    }
    return json_steal(&offsets);
}

static json_t *send_commit(const Remote *remote, json_t *args, const char *transfer, GError **error)
{
    int64_t size = 0;
    if (!upload_pack(remote, json_get_text(args, "commit", ""), transfer, &size, error))
        return NULL;
    json_object_set_new(args, "transfer", json_string(transfer));
    json_object_set_new(args, "pack_size", json_integer(size));
    json_auto_t *result = service_call("service.git.push", json_incref(args), NULL, NULL, error);
    const json_t *wanted = json_object_get(result, "lfs_wanted");
    if (!wanted)
        return json_steal(&result);
    json_t *offsets = upload_lfs(wanted, transfer, size, error);
    if (!offsets)
        return NULL;
    json_object_set_new(args, "lfs", offsets);
    return service_call("service.git.push", json_incref(args), NULL, NULL, error);
}

static void print_remote_output(const char *said)
{
    g_auto(GStrv) lines = g_strsplit(said, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(stderr, "remote: %s\n", *line);
}

/* A thread's branch follows its base until it is on the remote itself; from then on `git pull` should mean that. */
static void follow_pushed_branch(const Remote *remote, const char *source, const char *ref)
{
    if (!g_str_equal(source, ref) || json_object_get(remote->refs, ref) || !g_str_equal(remote->name, "origin"))
        return;
    g_autofree char *key = g_strdup_printf("branch.%s.merge", ref + strlen(HEADS));
    g_free(local_git_output((const char *[]){"config", key, ref, NULL}, NULL, NULL));
}

static bool push_ref(const Remote *remote, const char *source, const char *ref, bool force, GError **error)
{
    const char *resolve[] = {"rev-parse", "--verify", "--end-of-options", source, NULL};
    g_autofree char *commit = *source ? local_git_output(resolve, NULL, error) : NULL;
    if (*source && !commit)
        return false;
    json_auto_t *args =
        json_pack("{s:s, s:s, s:s?, s:b}", "repo", remote->repo, "ref", ref, "commit", commit, "force", force);
    json_auto_t *begun = service_call("service.git.begin", json_incref(args), NULL, NULL, error);
    if (!begun || remote->dry_run)
        return begun != NULL;
    json_auto_t *result = send_commit(remote, args, json_get_text(begun, "transfer", ""), error);
    if (!result)
        return false;
    print_remote_output(json_get_text(result, "said", ""));
    follow_pushed_branch(remote, source, ref);
    return true;
}

void remote_push(const Remote *remote, const char *spec)
{
    const char *start = spec + (spec[0] == '+');
    const char *colon = strrchr(start, ':');
    const char *ref = colon ? colon + 1 : start;
    g_autofree char *source = g_strndup(start, colon ? (size_t)(colon - start) : strlen(start));
    g_autoptr(GError) error = NULL;
    if (push_ref(remote, source, ref, spec[0] == '+' || remote->leased, &error)) {
        printf("ok %s\n", ref);
        return;
    }
    service_report(error);
    printf("error %s %s\n", ref, error_code_name(error_code(error)));
}
