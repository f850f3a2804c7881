/* The requests of git-remote-thimble, which docs/reference/git.md lists. Anything in a workspace can send them. */
#include <inttypes.h>
#include <string.h>

#include "bot/repos/access.h"
#include "bot/repos/push.h"
#include "bot/repos/push_record.h"
#include "bot/repos/signing.h"
#include "bot/repos/strangers.h"
#include "bot/repos/transfers.h"
#include "bot/store/checkouts.h"
#include "bot/store/history.h"
#include "bot/store/thread_reads.h"
#include "git/repo/members.h"
#include "git/repo/results.h"

enum { MAX_IDS = 50000, LFS_JOBS_PER_THREAD = 4, MAX_RECORDED_REFUSALS = 20, JUST_LISTED_S = 30 };

/* The arguments of all the requests. Each route parses its own. */
typedef struct {
    const char *repo, *transfer;
    bool for_push, in_script;    /* list; `in_script` is true in Thimble's own scripts */
    const json_t *wants, *haves; /* pack */
    const char *oid;             /* lfs */
    int64_t offset, size;
    Push push;
} Arguments;

typedef struct {
    Repos *repos;
    const WorkspaceRef *workspace;
    RpcRequest *rpc;
    Arguments args;
    Thread *thread; /* the workspace's owner, or NULL */
    Source *source;
    Transfer *transfer; /* the one that the request names */
    bool recorded;      /* whether the history has its outcome */
} Request;

static bool parse_list(const json_t *json, Arguments *args, GError **error)
{
    return members_parse(json,
                         MEMBERS({"repo", .text = &args->repo}, {"for_push", .flag = &args->for_push},
                                 {"in_script", .optional = true, .flag = &args->in_script}),
                         error);
}

/* A push verifies the source as it sends, and Thimble's scripts run after a refresh; push.sh has also just fetched. */
static bool refresh_for_list(const Request *request, GError **error)
{
    const Arguments *args = &request->args;
    if (!args->for_push && !args->in_script)
        return source_refresh(request->source, 0, request->rpc->wait, error);
    double max_age_s = args->for_push && args->in_script ? JUST_LISTED_S : 0;
    return source_refresh_again(request->source, max_age_s, request->rpc->wait, error);
}

/* So that the gate knows what a later forced push has removed. */
static bool note_seen_tips(const Source *source, const GPtrArray *branches, GError **error)
{
    for (unsigned i = 0; i < branches->len; i++) {
        const Branch *row = branches->pdata[i];
        const char *tip = source_tip(source, row->branch);
        if (tip && !branch_note_seen(source->repos->store, row, tip, error))
            return false;
    }
    return true;
}

static json_t *serve_list(Request *request, GError **error)
{
    const Source *source = request->source;
    g_autoptr(GPtrArray) branches =
        refresh_for_list(request, error)
            ? branches_of_thread(request->repos->store, request->workspace->thread, source->mirror, error)
            : NULL;
    if (!branches || !note_seen_tips(source, branches, error))
        return NULL;
    /* Whatever lists the refs for a fetch is about to move the workspace's copy of the default branch. */
    if (!request->args.for_push &&
        !checkout_set_recipe_commit(request->repos->store, request->workspace->id, source->mirror,
                                    source_tip(source, source->default_branch) ?: "", error))
        return NULL;
    json_t *own = json_array();
    for (unsigned i = 0; i < branches->len; i++)
        json_array_append_new(own, json_sprintf(HEADS "%s", ((const Branch *)branches->pdata[i])->branch));
    return json_pack("{s:O, s:s+, s:o}", "refs", source->refs, "head", HEADS, source->default_branch, "own", own);
}

/* Has the pack job or the lfs_get job fill a new transfer. */
static json_t *produce(Request *request, RepoJob job, bool is_pack, GError **error)
{
    Source *source = request->source;
    Wait wait = request->rpc->wait;
    g_autoptr(Transfer) transfer = transfer_new(request->repos, request->workspace, source->grant->name, error);
    if (!transfer)
        return NULL;
    job.file = &transfer->fd;
    json_auto_t *result =
        is_pack ? source_run(source, job, wait, error) : source_run_remote(source, job, FORGE_READ, wait, error);
    json_t *sizes = NULL;
    bool made = result && (!is_pack || result_parse_pack(result, &sizes, error));
    if (!made || transfer_size(transfer) == 0)
        transfer_end(request->repos, transfer);
    return made ? json_pack("{s:s, s:O*}", "transfer", transfer->id, "sizes", sizes) : NULL;
}

static bool parse_pack(const json_t *json, Arguments *args, GError **error)
{
    return members_parse(
        json, MEMBERS({"repo", .text = &args->repo}, {"wants", .ids = &args->wants}, {"haves", .ids = &args->haves}),
        error);
}

static json_t *serve_pack(Request *request, GError **error)
{
    size_t wanted = json_array_size(request->args.wants);
    if (wanted == 0 || json_array_size(request->args.haves) > MAX_IDS)
        return or_null(
            fail(error, ERROR_INVALID, "a fetch must want an object, and may say that it has at most %d", MAX_IDS));
    if (wanted > MAX_IDS)
        return or_null(
            fail(error, ERROR_LIMIT_REACHED,
                 "%s has branches and tags on %zu different commits, and one fetch takes at most %d" NEXT_STEP
                 "Open it as the first repository of a new thread, or delete old branches and tags on the remote.",
                 request->source->grant->name, wanted, MAX_IDS));
    json_auto_t *args = json_pack("{s:O, s:O}", "wants", request->args.wants, "haves", request->args.haves);
    /* One at a time for each workspace, so that it cannot fill the machine with jobs. */
    g_autoptr(HeldKey) alone =
        keyed_lock_acquire(request->repos->locks, request->workspace->name, request->rpc->wait, error);
    return alone ? produce(request, (RepoJob){.op = "pack", .args = args}, true, error) : NULL;
}

static bool parse_lfs(const json_t *json, Arguments *args, GError **error)
{
    return members_parse(
               json, MEMBERS({"repo", .text = &args->repo}, {"oid", .text = &args->oid}, {"size", .size = &args->size}),
               error) &&
           (repo_is_lfs_id(args->oid) || fail(error, ERROR_INVALID, "'oid' must be an LFS id"));
}

static json_t *serve_lfs(Request *request, GError **error)
{
    const char *oid = request->args.oid;
    int64_t limit_mb = setting_number(request->repos->config, SETTING_max_push_mb);
    if (request->args.size > limit_mb << 20)
        return or_null(
            fail(error, ERROR_LIMIT_REACHED, "the LFS file is over %" PRId64 " MiB (max_push_mb)", limit_mb));
    json_auto_t *args = json_pack("{s:s, s:I}", "oid", oid, "size", (json_int_t)request->args.size);
    g_autofree char *slot = g_strdup_printf("%s:%d", request->workspace->name, oid[0] % LFS_JOBS_PER_THREAD);
    g_autoptr(HeldKey) alone = keyed_lock_acquire(request->repos->locks, slot, request->rpc->wait, error);
    return alone ? produce(request, (RepoJob){.op = "lfs_get", .args = args}, false, error) : NULL;
}

static bool parse_write(const json_t *json, Arguments *args, GError **error)
{
    return members_parse(json, MEMBERS({"transfer", .text = &args->transfer}, {"offset", .size = &args->offset}),
                         error);
}

static bool parse_read(const json_t *json, Arguments *args, GError **error)
{
    return parse_write(json, args, error) && members_parse(json, MEMBERS({"size", .size = &args->size}), error);
}

static json_t *serve_read(Request *request, GError **error)
{
    GBytes *piece = transfer_read(request->transfer, request->args.offset, request->args.size, error);
    if (!piece || request->args.offset + (int64_t)g_bytes_get_size(piece) == transfer_size(request->transfer))
        transfer_end(request->repos, request->transfer);
    request->rpc->reply_bytes = piece;
    return piece ? json_object() : NULL;
}

static bool parse_begin(const json_t *json, Arguments *args, GError **error)
{
    Push *push = &args->push;
    return members_parse(json,
                         MEMBERS({"repo", .text = &args->repo}, {"ref", .text = &push->ref},
                                 {"commit", .nullable = true, .id = &push->commit}, {"force", .flag = &push->force}),
                         error);
}

static json_t *serve_begin(Request *request, GError **error)
{
    if (!push_check_ref(request->source, request->thread, &request->args.push, request->rpc->wait, error))
        return NULL;
    g_autoptr(Transfer) transfer =
        transfer_new(request->repos, request->workspace, request->source->grant->name, error);
    return transfer ? json_pack("{s:s}", "transfer", transfer->id) : NULL;
}

static json_t *serve_write(Request *request, GError **error)
{
    if (transfer_write(request->repos, request->transfer, request->args.offset, request->rpc->bytes, error))
        return json_object();
    transfer_end(request->repos, request->transfer);
    return NULL;
}

static bool parse_push(const json_t *json, Arguments *args, GError **error)
{
    json_t *lfs = NULL, *offset = NULL;
    const char *oid = NULL;
    if (!parse_begin(json, args, error) ||
        !members_parse(json,
                       MEMBERS({"transfer", .text = &args->transfer}, {"pack_size", .size = &args->push.pack_size},
                               {"lfs", .optional = true, .object = &lfs}),
                       error))
        return false;
    json_object_foreach (lfs, oid, offset)
        if (!json_is_integer(offset))
            return fail(error, ERROR_INVALID, "'lfs' must hold offsets");
    args->push.lfs = lfs;
    return true;
}

static json_t *serve_push(Request *request, GError **error)
{
    g_auto(PushResult) result = {0};
    request->args.push.file = request->transfer->fd;
    g_autoptr(HeldKey) alone =
        keyed_lock_acquire(request->repos->locks, request->workspace->name, request->rpc->wait, error);
    request->recorded = alone != NULL;
    bool passed =
        alone && push_send(request->source, request->thread, &request->args.push, &result, request->rpc->wait, error);
    if (!result.lfs_wanted) {
        transfer_end(request->repos, request->transfer);
        return passed ? json_pack("{s:s}", "said", result.said) : NULL;
    }
    json_t *wanted = json_array();
    for (char **oid = result.lfs_wanted; *oid; oid++)
        json_array_append_new(wanted, json_string(*oid));
    return json_pack("{s:o}", "lfs_wanted", wanted);
}

typedef struct {
    const char *op;
    bool (*parse)(const json_t *json, Arguments *args, GError **error);
    json_t *(*serve)(Request *request, GError **error);
    bool writes;
    bool in_bulk; /* one command sends any number, so they do not count towards git_requests_per_min */
} Route;

static const Route routes[] = {
    {"service.git.list", parse_list, .serve = serve_list},
    {"service.git.pack", parse_pack, .serve = serve_pack},
    {"service.git.lfs", parse_lfs, serve_lfs, .in_bulk = true},
    {"service.git.read", parse_read, serve_read, .in_bulk = true},
    {"service.git.begin", parse_begin, serve_begin, .writes = true},
    {"service.git.write", parse_write, serve_write, .writes = true, .in_bulk = true},
    {"service.git.push", parse_push, serve_push, .writes = true},
};

static void record_refusal(const Request *request, bool is_push, const char *repo, const GError *refusal)
{
    Store *store = request->repos->store;
    const Push *push = &request->args.push;
    int64_t thread = request->workspace->thread;
    g_autofree char *name = request->source ? g_strdup(request->source->grant->name) : grant_parse_name(repo, NULL);
    g_autofree char *subject = text_one_line(name ?: repo, 200);
    if (is_push)
        push_record_history(store, thread, subject, push->ref ?: "", push->commit, push->force, refusal);
    else
        history_record(store, &(HistoryEntry){thread, THIMBLE, "git.fetch", subject, .refusal = refusal});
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

/* Sets the request's thread, if one owns the workspace. */
static bool admit(Request *request, bool is_push, GError **error)
{
    Repos *repos = request->repos;
    if (request->workspace->owner != OWNER_THREAD)
        return !is_push || fail(error, ERROR_REPO_READ_ONLY,
                                "this workspace is Thimble's own, and cannot push" NEXT_STEP
                                "Take the push out of the repository's recipe.");
    request->thread = thread_get(repos->store, request->workspace->thread, error);
    return request->thread && access_check(repos, request->thread, request->rpc->wait, error) &&
           (!is_push || access_check_push(repos, request->thread, error));
}

static Source *open_source(const Request *request, const char *repo, bool is_push, GError **error)
{
    const WorkspaceRef *workspace = request->workspace;
    g_autoptr(Thread) served = NULL;
    if (workspace->works_for && !(served = thread_get(request->repos->store, workspace->works_for, error)))
        return NULL;
    const Thread *thread = request->thread ?: served;
    return source_open(request->repos, (Grantee){workspace->agent, thread ? thread->scope : NULL}, repo, is_push,
                       request->rpc->wait, error);
}

static bool note_read(const Request *request, GError **error)
{
    const Source *source = request->source;
    if (request->workspace->owner == OWNER_BASE)
        return base_read_add(source->repos->store, request->workspace->id, source->mirror, source->grant->name, error);
    return access_note_read(source, request->workspace->thread, error);
}

static json_t *serve_route(const Route *route, Request *request, GError **error)
{
    const Arguments *args = &request->args;
    if (!route->parse(request->rpc->args, &request->args, error))
        return or_null(fail_prefix(error, "%s", route->op));
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Transfer) transfer = NULL;
    if (args->transfer && !(transfer = transfer_find(request->repos, request->workspace, args->transfer, error)))
        return NULL;
    const char *repo = transfer ? transfer->repo : args->repo;
    bool is_push = route->writes || args->for_push;
    g_autoptr(Source) source = NULL;
    bool counted = !route->in_bulk && check_rate(request, &refusal);
    if (!refusal && admit(request, is_push, &refusal))
        source = open_source(request, repo, is_push, &refusal);
    g_autoptr(Thread) thread G_GNUC_UNUSED = request->thread;
    request->source = source;
    request->transfer = transfer;
    bool may_serve =
        source && (transfer || strangers_check_git(source, request->workspace, is_push, request->rpc->wait, &refusal));
    json_t *result = may_serve ? route->serve(request, &refusal) : NULL;
    /* Afterwards, since only a refresh shows which repository has the name now. */
    if (result && !is_push && !note_read(request, &refusal))
        g_clear_pointer(&result, json_decref);
    if (refusal && !request->recorded && (counted || may_record_more(request)))
        record_refusal(request, is_push, repo, refusal);
    return result ? result : or_null(fail_take(error, &refusal));
}

/* It names no repository, and is for those who could push the commit. */
static json_t *serve_signature(Request *request, GError **error)
{
    bool admitted = admit(request, true, error);
    g_autoptr(Thread) thread G_GNUC_UNUSED = request->thread;
    g_autofree char *signature = admitted ? signing_sign(request->repos, request->rpc->bytes, error) : NULL;
    return signature ? json_pack("{s:s}", "signature", signature) : NULL;
}

json_t *repos_serve(Repos *repos, const WorkspaceRef *workspace, RpcRequest *request, GError **error)
{
    if (g_str_equal(request->op, "service.git.sign"))
        return serve_signature(&(Request){.repos = repos, .workspace = workspace, .rpc = request}, error);
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(routes[i].op, request->op))
            return serve_route(&routes[i], &(Request){.repos = repos, .workspace = workspace, .rpc = request}, error);
    return or_null(fail(error, ERROR_INVALID, "no operation is named '%.64s'", request->op));
}
