/* Git LFS objects: by the batch API, or from the lfs/objects folder of a local remote. The mirror keeps a copy. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/http/http.h"
#include "base/text.h"
#include "git/repo/job/view.h"

#define MEDIA_TYPE "application/vnd.git-lfs+json"

enum { REQUEST_S = 3600 };

typedef struct {
    const char *oid;
    int64_t size;
} Object;

typedef struct {
    int fd;
    GChecksum *sum;
} Copy;

static char *object_path(const char *repository, Object object)
{
    return g_strdup_printf("%s/lfs/objects/%.2s/%.2s/%s", repository, object.oid, object.oid + 2, object.oid);
}

static bool fail_missing(Object object, const char *said, GError **error)
{
    return fail(error, ERROR_NOT_FOUND, "the remote lacks LFS object %.12s: %.300s", object.oid, said);
}

static bool copy_piece(void *data, const char *piece, size_t size, GError **error)
{
    Copy *copy = data;
    g_checksum_update(copy->sum, (const guchar *)piece, (gssize)size);
    job_heartbeat();
    return copy->fd < 0 || fd_write_all(copy->fd, piece, size, error);
}

static bool check_sum(GChecksum *sum, Object object, GError **error)
{
    return g_str_equal(g_checksum_get_string(sum), object.oid) ||
           fail(error, ERROR_INVALID, "the content of LFS object %.12s does not match its id", object.oid);
}

static bool copy_verified(int from, int64_t offset, int to, Object object, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    return job_stream(from, offset, object.size, copy_piece, &(Copy){to, sum}, error) && check_sum(sum, object, error);
}

/* Stores the object, which is in the job's file, so that it appears whole or not at all. */
static bool store_object(const char *repository, Object object, int64_t offset, GError **error)
{
    g_autofree char *path = object_path(repository, object);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    auto_fd int fd = g_mkdir_with_parents(folder, 0755) < 0 ? -1 : g_mkstemp_full(temporary, O_WRONLY, 0644);
    if (fd < 0)
        return fail_errno(error, errno, "storing an LFS object");
    bool ok = copy_verified(REPO_JOB_FILE, offset, fd, object, error) &&
              ((fsync(fd) == 0 && rename(temporary, path) == 0) || fail_errno(error, errno, "storing an LFS object"));
    unlink(temporary);
    return ok;
}

static HttpResponse *send_request(HttpRequest request, GPtrArray *headers, GError **error)
{
    g_ptr_array_add(headers, NULL);
    request.headers = (const char *const *)headers->pdata;
    g_autoptr(HttpResponse) response = http_send(&request, wait_seconds(REQUEST_S, NULL), error);
    job_heartbeat();
    const char *elsewhere = response && response->status / 100 == 3 ? http_header(response, "location") : NULL;
    /* GitLab sends a download on to its object storage, at an address that is signed and must get no header. */
    if (elsewhere && request.on_data) {
        request.url = elsewhere;
        request.headers = NULL;
        HttpResponse *stored = http_send(&request, wait_seconds(REQUEST_S, NULL), error);
        http_response_free(response);
        response = stored;
    }
    if (!response || response->status / 100 == 2)
        return g_steal_pointer(&response);
    json_auto_t *body = http_json(response);
    return or_null(fail(error, response->status == 401 ? ERROR_BAD_CREDENTIALS : ERROR_UNAVAILABLE,
                        "the LFS server answered %ld: %.300s", response->status, json_get_text(body, "message", "")));
}

static HttpResponse *post_json(const char *url, GPtrArray *headers, const json_t *message, GError **error)
{
    g_autofree char *body = json_format(message);
    g_ptr_array_add(headers, g_strdup("Accept: " MEDIA_TYPE));
    g_ptr_array_add(headers, g_strdup("Content-Type: " MEDIA_TYPE));
    return send_request((HttpRequest){.url = url, .body = body, .body_size = strlen(body)}, headers, error);
}

static json_t *describe(Object object)
{
    return json_pack("{s:s, s:I}", "oid", object.oid, "size", (json_int_t)object.size);
}

/* The server's answer about one object. */
static json_t *ask_batch(const Job *job, const char *operation, Object object, GError **error)
{
    g_autofree char *url =
        g_strdup_printf("%s%s/info/lfs/objects/batch", job->url, g_str_has_suffix(job->url, ".git") ? "" : ".git");
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    if (job->token)
        g_ptr_array_add(headers, repo_authorization(job->token));
    json_auto_t *request =
        json_pack("{s:s, s:[s], s:[o]}", "operation", operation, "transfers", "basic", "objects", describe(object));
    g_autoptr(HttpResponse) response = post_json(url, headers, request, error);
    if (!response)
        return NULL;
    json_auto_t *body = http_json(response);
    json_t *answer = json_array_get(json_object_get(body, "objects"), 0);
    const json_t *problem = json_object_get(answer, "error");
    if (!answer || json_is_object(problem))
        return or_null(fail_missing(object, json_get_text(problem, "message", "no answer was given"), error));
    return json_incref(answer);
}

static json_t *action_of(const json_t *answer, const char *name)
{
    return json_object_get(json_object_get(answer, "actions"), name);
}

/* An action may point at another host, so it gets the headers that came with it and never the token. GitLab's
 * suggest chunks, which a body of known length does not need. */
static GPtrArray *headers_of(const json_t *action)
{
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(action, "header"), name, value)
        if (json_is_string(value) && g_ascii_strcasecmp(name, "Accept") &&
            g_ascii_strcasecmp(name, "Transfer-Encoding"))
            g_ptr_array_add(headers, g_strdup_printf("%s: %s", name, json_string_value(value)));
    return headers;
}

static bool download(const Job *job, Object object, GError **error)
{
    json_auto_t *answer = ask_batch(job, "download", object, error);
    if (!answer)
        return false;
    const json_t *action = action_of(answer, "download");
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GPtrArray) headers = headers_of(action);
    HttpRequest request = {.url = json_get_text(action, "href", ""),
                           .max_bytes = (size_t)MAX(object.size, 4096),
                           .on_data = copy_piece,
                           .data = &(Copy){REPO_JOB_FILE, sum}};
    g_autoptr(HttpResponse) response = send_request(request, headers, error);
    return response && check_sum(sum, object, error);
}

static bool read_object(const json_t *json, Object *object, GError **error)
{
    return members_parse(json, MEMBERS({"oid", .text = &object->oid}, {"size", .size = &object->size}), error) &&
           (repo_is_lfs_id(object->oid) || fail(error, ERROR_INVALID, "not an LFS object"));
}

json_t *job_lfs_get(const Job *job, GError **error)
{
    Object object;
    if (!read_object(job->args, &object, error))
        return NULL;
    bool local = job_remote_is_local(job);
    g_autofree char *path = object_path(local ? job->url : job->mirror, object);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (local && fd < 0)
        return or_null(fail_missing(object, g_strerror(errno), error));
    if (fd >= 0 && copy_verified(fd, 0, REPO_JOB_FILE, object, local ? error : NULL))
        return json_object();
    if (local)
        return NULL;
    /* The mirror's copy is missing or damaged. */
    if (!view_reset_file(error))
        return NULL;
    if (!download(job, object, error))
        return NULL;
    store_object(job->mirror, object, 0, NULL);
    return json_object();
}

static bool upload_content(const json_t *action, Object object, int64_t offset, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(REPO_JOB_FILE, FALSE, error);
    if (!file || !copy_verified(REPO_JOB_FILE, offset, -1, object, error))
        return false;
    g_autoptr(GPtrArray) headers = headers_of(action);
    if (!json_object_get(json_object_get(action, "header"), "Content-Type"))
        g_ptr_array_add(headers, g_strdup("Content-Type: application/octet-stream"));
    HttpRequest request = {.method = "PUT",
                           .url = json_get_text(action, "href", ""),
                           .body = g_mapped_file_get_contents(file) + offset,
                           .body_size = (size_t)object.size};
    g_autoptr(HttpResponse) response = send_request(request, headers, error);
    return response != NULL;
}

static bool put_object(const Job *job, Object object, int64_t offset, GError **error)
{
    const char *absent = "the workspace does not have it either";
    if (job_remote_is_local(job)) {
        g_autofree char *path = object_path(job->url, object);
        return access(path, F_OK) == 0 ||
               (offset < 0 ? fail_missing(object, absent, error) : store_object(job->url, object, offset, error));
    }
    json_auto_t *answer = ask_batch(job, "upload", object, error);
    const json_t *upload = action_of(answer, "upload");
    const json_t *verify = action_of(answer, "verify");
    if (!upload)
        return answer != NULL;
    if (offset < 0)
        return fail_missing(object, absent, error);
    if (!upload_content(upload, object, offset, error))
        return false;
    g_autoptr(GPtrArray) headers = headers_of(verify);
    json_auto_t *message = describe(object);
    g_autoptr(HttpResponse) response =
        verify ? post_json(json_get_text(verify, "href", ""), headers, message, error) : NULL;
    return !verify || response;
}

json_t *job_lfs_put(const Job *job, GError **error)
{
    Object object;
    int64_t offset = 0;
    bool put = read_object(job->args, &object, error) &&
               members_parse(job->args, MEMBERS({"offset", .number = &offset}), error) &&
               put_object(job, object, offset, error);
    return put ? json_object() : NULL;
}
