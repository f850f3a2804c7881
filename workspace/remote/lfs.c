/* git-lfs's custom transfer protocol: one JSON object a line. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "workspace/remote/remote.h"

#define SCHEME "thimble::"

static char *repo_of(const char *remote, GError **error)
{
    g_autofree char *url =
        local_git_output((const char *[]){"ls-remote", "--get-url", "--", remote, NULL}, NULL, error);
    if (url && !g_str_has_prefix(url, SCHEME))
        return or_null(fail(error, ERROR_REPO_NOT_GRANTED, "LFS files come only from granted repositories"));
    return url ? g_strdup(url + strlen(SCHEME)) : NULL;
}

/* git-lfs moves the file into place, so it must be on the same file system. */
static char *download(const char *repo, const json_t *request, GError **error)
{
    const char *where[] = {"rev-parse", "--path-format=absolute", "--git-common-dir", NULL};
    g_autofree char *folder = local_git_output(where, NULL, error);
    int64_t size = json_get_int(request, "size", -1);
    if (!folder)
        return NULL;
    json_t *args =
        json_pack("{s:s, s:s, s:I}", "repo", repo, "oid", json_get_text(request, "oid", ""), "size", (json_int_t)size);
    json_auto_t *result = service_call("service.git.lfs", args, NULL, NULL, error);
    if (!result)
        return NULL;
    g_autofree char *path = g_build_filename(folder, "thimble-lfs-XXXXXX", NULL);
    auto_fd int fd = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, 0644);
    if (fd < 0)
        return or_null(fail_errno(error, errno, "making a file in %s", folder));
    if (service_download(json_get_text(result, "transfer", ""), 0, size, fd, error))
        return g_steal_pointer(&path);
    unlink(path);
    return NULL;
}

static void answer(json_t *reply, const GError *failure)
{
    g_autofree char *message = failure ? error_describe(failure) : NULL;
    if (failure)
        json_object_set_new(reply, "error", json_pack("{s:i, s:o}", "code", 1, "message", json_text(message)));
    g_autofree char *line = json_format(reply);
    puts(line);
    fflush(stdout);
}

/* An upload does nothing here: objects travel with the push, once it has passed the gate. */
static void transfer(const char *repo, const json_t *request)
{
    g_autoptr(GError) failure = NULL;
    bool wanted = g_str_equal(json_get_text(request, "event", ""), "download");
    g_autofree char *path = wanted ? download(repo, request, &failure) : NULL;
    json_auto_t *reply =
        json_pack("{s:s, s:s, s:s*}", "event", "complete", "oid", json_get_text(request, "oid", ""), "path", path);
    answer(reply, failure);
}

bool remote_serve_lfs(GError **error)
{
    g_autofree char *repo = NULL;
    for (;;) {
        g_autofree char *line = read_line(stdin);
        json_auto_t *request = line ? json_parse(line, strlen(line), error) : NULL;
        if (!request || g_str_equal(json_get_text(request, "event", ""), "terminate"))
            return !line || request;
        if (repo) {
            transfer(repo, request);
            continue;
        }
        g_autoptr(GError) failure = NULL;
        json_auto_t *reply = json_object();
        repo = repo_of(json_get_text(request, "remote", "origin"), &failure);
        answer(reply, failure);
    }
}
