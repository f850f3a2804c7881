/* The requests of git-remote-thimble, which docs/git.md lists. Anything in a workspace can send them. */
#include <inttypes.h>
#include <string.h>

#include "bot/repos/push.h"
#include "bot/repos/transfers.h"
#include "bot/store/history.h"

enum { MAX_IDS = 50000, LFS_JOBS_PER_THREAD = 4, MAX_RECORDED_REFUSALS = 20 };

typedef struct {
    Repos *repos;
    const WorkspaceRef *workspace;
    const Thread *thread; /* its owner, for a push */
    RpcRequest *rpc;
    Source *source;
    Transfer *transfer; /* the one that the request names */
} Request;

static json_t *serve_list(Request *request, GError **error)
{
    Source *source = request->source;
    if (!source_refresh(source, 0, request->rpc->wait, error))
        return NULL;
    json_auto_t *rows =
        store_rows(request->repos->store, error,
                   "SELECT 'refs/heads/' || branch AS ref FROM branches WHERE mirror = ? AND thread = ?",
                   sql_text(source->mirror), sql_int(request->workspace->thread));
    if (!rows)
        return NULL;
    return json_pack("{s:O, s:s+, s:o}", "refs", source->refs, "head", HEADS, source->default_branch, "own",
                     rows_column(rows, "ref"));
}

/* Has a job fill a new transfer. */
static json_t *produce(Request *request, RepoJob job, bool from_remote, GError **error)
{
    Source *source = request->source;
    Wait wait = request->rpc->wait;
    g_autoptr(Transfer) transfer = transfer_new(request->repos, request->workspace, source->grant->name, error);
    if (!transfer)
        return NULL;
    job.file = &transfer->fd;
    json_auto_t *made =
        from_remote ? source_run_remote(source, job, FORGE_READ, wait, error) : source_run(source, job, wait, error);
    if (!made || transfer_size(transfer) == 0)
        transfer_end(request->repos, transfer);
    return made ? json_pack("{s:s, s:O*}", "transfer", transfer->id, "sizes", json_object_get(made, "sizes")) : NULL;
}

static json_t *serve_pack(Request *request, GError **error)
{
    json_t *wants = json_object_get(request->rpc->args, "wants");
    json_t *haves = json_object_get(request->rpc->args, "haves");
    if (json_array_size(wants) == 0 || json_array_size(wants) > MAX_IDS || json_array_size(haves) > MAX_IDS)
        return or_null(fail(error, ERROR_INVALID, "a fetch must ask for 1 to %d objects", MAX_IDS));
    json_auto_t *args = json_pack("{s:O, s:O*}", "wants", wants, "haves", haves);
    /* One at a time for each thread, so that a workspace cannot fill the machine with jobs. */
    g_autoptr(HeldKey) alone =
        keyed_lock_acquire(request->repos->locks, request->workspace->name, request->rpc->wait, error);
    return alone ? produce(request, (RepoJob){.op = "pack", .args = args}, false, error) : NULL;
}

static json_t *serve_lfs(Request *request, GError **error)
{
    const char *oid = json_get_text(request->rpc->args, "oid", NULL);
    int64_t size = json_get_int(request->rpc->args, "size", -1);
    int64_t limit_mb = setting_number(request->repos->config, SETTING_max_push_mb);
    if (!repo_is_lfs_id(oid) || size < 0)
        return or_null(fail(error, ERROR_INVALID, "an LFS object needs an id and a size"));
    if (size > limit_mb << 20)
        return or_null(
            fail(error, ERROR_LIMIT_REACHED, "the LFS file is over %" PRId64 " MiB (max_push_mb)", limit_mb));
    json_auto_t *args = json_pack("{s:s, s:I}", "oid", oid, "size", (json_int_t)size);
    g_autofree char *lane = g_strdup_printf("%s:%d", request->workspace->name, oid[0] % LFS_JOBS_PER_THREAD);
    g_autoptr(HeldKey) alone = keyed_lock_acquire(request->repos->locks, lane, request->rpc->wait, error);
    return alone ? produce(request, (RepoJob){.op = "lfs_get", .args = args}, true, error) : NULL;
}

static json_t *serve_read(Request *request, GError **error)
{
    int64_t offset = json_get_int(request->rpc->args, "offset", 0);
    GBytes *piece = transfer_read(request->transfer, offset, json_get_int(request->rpc->args, "size", 0), error);
    if (!piece || offset + (int64_t)g_bytes_get_size(piece) == transfer_size(request->transfer))
        transfer_end(request->repos, request->transfer);
    request->rpc->reply_bytes = piece;
    return piece ? json_object() : NULL;
}

static Push read_push(const json_t *args)
{
    const json_t *lfs = json_object_get(args, "lfs");
    return (Push){.ref = json_get_text(args, "ref", ""),
                  .commit = json_get_text(args, "commit", NULL),
                  .force = json_get_bool(args, "force", false),
                  .pack_size = json_get_int(args, "pack_size", 0),
                  .lfs = json_is_object(lfs) ? lfs : NULL};
}

static json_t *serve_begin(Request *request, GError **error)
{
    Push push = read_push(request->rpc->args);
    if (!push_check_ref(request->source, request->thread, &push, request->rpc->wait, error))
        return NULL;
    g_autoptr(Transfer) transfer =
        transfer_new(request->repos, request->workspace, request->source->grant->name, error);
    return transfer ? json_pack("{s:s}", "transfer", transfer->id) : NULL;
}

static json_t *serve_write(Request *request, GError **error)
{
    int64_t offset = json_get_int(request->rpc->args, "offset", -1);
    if (transfer_write(request->repos, request->transfer, offset, request->rpc->bytes, error))
        return json_object();
    transfer_end(request->repos, request->transfer);
    return NULL;
}

static json_t *serve_push(Request *request, GError **error)
{
    Push push = read_push(request->rpc->args);
    push.file = request->transfer->fd;
    g_autoptr(HeldKey) alone =
        keyed_lock_acquire(request->repos->locks, request->workspace->name, request->rpc->wait, error);
    json_t *result = alone ? push_send(request->source, request->thread, &push, request->rpc->wait, error) : NULL;
    if (!json_object_get(result, "lfs_wanted"))
        transfer_end(request->repos, request->transfer);
    return result;
}

typedef struct {
    const char *op;
    json_t *(*serve)(Request *request, GError **error);
    bool writes, has_transfer;
    bool in_bulk; /* one command sends any number, so they do not count towards git_requests_per_min */
} Route;

static const Route routes[] = {
    {"service.git.list", .serve = serve_list},
    {"service.git.pack", .serve = serve_pack},
    {"service.git.lfs", .serve = serve_lfs, .in_bulk = true},
    {"service.git.read", .serve = serve_read, .has_transfer = true, .in_bulk = true},
    {"service.git.begin", .serve = serve_begin, .writes = true},
    {"service.git.write", .serve = serve_write, .writes = true, .has_transfer = true, .in_bulk = true},
    {"service.git.push", .serve = serve_push, .writes = true, .has_transfer = true},
};

static void record(const Request *request, bool is_push, const char *repo, const GError *refusal)
{
    const json_t *args = request->rpc->args;
    g_autofree char *name = request->source ? g_strdup(request->source->grant->name) : grant_parse_name(repo, NULL);
    g_autofree char *shown = text_one_line(name ?: repo, 200);
    g_autofree char *ref = text_one_line(json_get_text(args, "ref", ""), 300);
    g_autofree char *commit = text_one_line(json_get_text(args, "commit", ""), 64);
    g_autofree char *subject = g_strchomp(g_strjoin(" ", shown, ref, NULL));
    json_auto_t *detail = json_pack("{s:s, s:s, s:s, s:b}", "repo", shown, "ref", ref, "commit", commit, "force",
                                    json_get_bool(args, "force", false));
    history_record(request->repos->store,
                   &(HistoryEntry){request->workspace->thread, "thimble", is_push ? "git.push" : "git.fetch", subject,
                                   is_push ? detail : NULL, refusal});
}

/* Each starts a job, and most reach the remote, whose own allowance all threads share. */
static bool check_rate(const Request *request, GError **error)
{
    int64_t limit = setting_number(request->repos->config, SETTING_git_requests_per_min);
    if (rates_count(request->repos->requests, request->workspace->name) <= limit)
        return true;
    return fail(error, ERROR_RATE_LIMITED,
                "git has made more than %" PRId64 " requests in a minute (git_requests_per_min)" NEXT_STEP
                "Stop what is fetching or pushing in a loop, and try again in a minute.",
                limit);
}

/* For refusals that git_requests_per_min does not bound: a loop must not fill the service's disk with them. */
static bool may_record_more(const Request *request)
{
    return rates_count(request->repos->refusals, request->workspace->name) <= MAX_RECORDED_REFUSALS;
}

static Thread *find_pusher(const Request *request, GError **error)
{
    if (request->workspace->owner == OWNER_THREAD)
        return thread_get(request->repos->store, request->workspace->thread, error);
    return or_null(fail(error, ERROR_REPO_READ_ONLY,
                        "this workspace is Thimble's own, and cannot push" NEXT_STEP
                        "Take the push out of the repository's recipe."));
}

static json_t *follow(const Route *route, Request *request, GError **error)
{
    const json_t *args = request->rpc->args;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Transfer) transfer = NULL;
    if (route->has_transfer &&
        !(transfer = transfer_find(request->repos, request->workspace, json_get_text(args, "transfer", ""), error)))
        return NULL;
    const char *repo = transfer ? transfer->repo : json_get_text(args, "repo", "");
    bool is_push = route->writes || json_get_bool(args, "for_push", false);
    g_autoptr(Source) source = NULL;
    bool counted = !route->in_bulk && check_rate(request, &refusal);
    g_autoptr(Thread) thread = is_push && !refusal ? find_pusher(request, &refusal) : NULL;
    request->thread = thread;
    if (!refusal)
        source = source_open(request->repos, request->workspace->agent, repo, is_push, request->rpc->wait, &refusal);
    request->source = source;
    request->transfer = transfer;
    json_t *result = source ? route->serve(request, &refusal) : NULL;
    if (refusal ? counted || may_record_more(request) : json_object_get(result, "said") != NULL)
        record(request, is_push, repo, refusal);
    return result ? result : or_null(fail_take(error, &refusal));
}

json_t *repos_serve(Repos *repos, const WorkspaceRef *workspace, RpcRequest *request, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(routes[i].op, request->op))
            return follow(&routes[i], &(Request){.repos = repos, .workspace = workspace, .rpc = request}, error);
    return or_null(fail(error, ERROR_INVALID, "no operation is named '%.64s'", request->op));
}
