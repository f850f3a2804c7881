#include "bot/repos/screenshots/compare.h"

#include "bot/repos/screenshots/before.h"
#include "bot/repos/screenshots/data_copy.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/repos/state.h"
#include "screenshots/protocol.h"

enum { JOIN_S = 120, MAX_PATH_SHOWN = 100 };

static json_t *side_request(const Site *site, const json_t *options, int port, const char *name)
{
    json_t *request = site_request(site, options, port);
    json_object_update_new(request, json_pack("{ss si}", "name", name, "max_tiles", SHOT_MAX_COMPARED_TILES));
    return request;
}

static int count_tiles(const json_t *reply)
{
    int64_t tiles = json_get_int(reply, "tiles", 0);
    return (int)CLAMP(tiles, 0, SHOT_MAX_COMPARED_TILES);
}

static bool bring_tiles(Repos *repos, const Context *from, const Context *to, const json_t *reply, GError **error)
{
    for (int number = 1; number <= count_tiles(reply); number++) {
        g_autofree char *path = g_strdup_printf(SHOT_TILE_PATH, BEFORE_PICTURE, number);
        if (!data_copy_file(repos, from, to, path, SHOT_MAX_TILE_BYTES, error))
            return false;
    }
    return true;
}

/* One try at the left side. */
typedef struct {
    Serving serving;
    json_t *reply;
    GError *error; /* why there is no reply */
    char *problem, *output;
    GPtrArray *caveats, *blocked;
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    json_decref(attempt->reply);
    g_clear_error(&attempt->error);
    g_free(attempt->problem);
    g_free(attempt->output);
    g_clear_pointer(&attempt->caveats, g_ptr_array_unref);
    g_clear_pointer(&attempt->blocked, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

/* Without the port, which may differ. A fragment that looks like a path is a client's route. */
static char *final_path(const json_t *reply)
{
    g_autofree char *path = NULL, *fragment = NULL;
    g_uri_split(json_get_text(reply, "url", ""), G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL, NULL, NULL,
                NULL, &path, NULL, &fragment, NULL);
    int route = fragment && strspn(fragment, "/!") > 0 ? (int)strcspn(fragment, "?") : 0;
    return g_strdup_printf("%s%s%.*s", path ?: "", route ? "#" : "", route, fragment ?: "");
}

static bool ends_on_same_page(const json_t *before, const json_t *after)
{
    g_autofree char *left = final_path(before), *right = final_path(after);
    return g_str_equal(left, right);
}

static bool lacks_page(const json_t *before, const json_t *after)
{
    return json_get_int(before, "status", 0) == 404 && json_get_int(after, "status", 0) != 404;
}

/* A step may fail there because it uses what the change has added, and that leaves the picture true. */
static char *find_problem(const Attempt *attempt, const json_t *after)
{
    const json_t *before = attempt->reply;
    char *broken = shot_find_fault(before);
    if (broken)
        return broken;
    if (attempt->serving.lacks_server &&
        json_array_size(json_object_get(before, "failed")) > json_array_size(json_object_get(after, "failed")))
        return g_strdup("Its page needs a server that did not start.");
    /* Such a server may serve what another command has built, which nobody has run there. */
    if (attempt->serving.by_hand && lacks_page(before, after))
        return g_strdup("Its server has no such page.");
    return NULL;
}

typedef struct {
    Repos *repos;
    Context *thread;
    Before *before;
    const Site *site;
    const json_t *options, *after;
} LeftSide;

static Attempt try_left_side(const LeftSide *side, bool own_data)
{
    Attempt attempt = {.caveats = g_ptr_array_new_with_free_func(g_free)};
    Context *context = before_context(side->before);
    if (before_serve(side->before, side->site->port, own_data, &attempt.serving, attempt.caveats, &attempt.error)) {
        json_auto_t *request = side_request(side->site, side->options, attempt.serving.port, BEFORE_PICTURE);
        attempt.reply = shot_take(side->repos, context, request, &attempt.error);
        attempt.problem = attempt.reply ? find_problem(&attempt, side->after) : NULL;
        attempt.output = !attempt.reply || attempt.problem ? before_output(side->before) : NULL;
    }
    if (context->workspace)
        attempt.blocked = workspace_take_blocked(side->repos->workspaces, context->workspace);
    return attempt;
}

/* A page whose back end fails may still be drawn, with nothing in it. */
static bool has_worked(const Attempt *attempt, const json_t *after)
{
    return attempt->reply && !attempt->problem &&
           json_get_int(attempt->reply, "server_errors", 0) <= json_get_int(after, "server_errors", 0);
}

static bool keep_tiles(const LeftSide *side, const Attempt *attempt, GError **error)
{
    return bring_tiles(side->repos, before_context(side->before), side->thread, attempt->reply, error);
}

/* The change may have migrated the data to a form that the base cannot read. The base's own data may lack the user or
 * the record that the page is about, so that try counts only if it reaches the same page. */
static bool try_on_own_data(const LeftSide *side, Attempt *attempt, GError **error)
{
    g_auto(Attempt) second = try_left_side(side, true);
    if (!has_worked(&second, side->after) || !ends_on_same_page(second.reply, side->after) ||
        lacks_page(second.reply, side->after)) {
        context_notice(side->thread, "The base failed on a copy of the data, and did not reach the page on its own.");
        return wait_check(side->thread->wait, error);
    }
    g_ptr_array_add(second.caveats, g_strdup("The base failed on a copy of the data, which the change may have "
                                             "migrated, so the left side has its own data."));
    Attempt first = *attempt;
    *attempt = second;
    second = first;
    return keep_tiles(side, attempt, error);
}

static bool shoot_before(const LeftSide *side, Comparison *comparison, GError **error)
{
    g_auto(Attempt) attempt = try_left_side(side, false);
    if (attempt.reply && !keep_tiles(side, &attempt, error))
        return false;
    if (attempt.serving.on_copy && !has_worked(&attempt, side->after) &&
        !(wait_check(side->thread->wait, error) && try_on_own_data(side, &attempt, error)))
        return false;
    comparison->has_hand_made = attempt.serving.has_hand_made;
    comparison->before = g_steal_pointer(&attempt.reply);
    comparison->before_problem = g_steal_pointer(&attempt.problem);
    comparison->before_output = g_steal_pointer(&attempt.output);
    comparison->blocked = g_steal_pointer(&attempt.blocked);
    g_ptr_array_extend_and_steal(comparison->caveats, g_steal_pointer(&attempt.caveats));
    return comparison->before || fail_take(error, &attempt.error);
}

static void note_other_page(Comparison *comparison)
{
    g_autofree char *path = final_path(comparison->before);
    g_autofree char *shown = post_format_code(path, MAX_PATH_SHOWN);
    if (!shot_check_steps(comparison->before, NULL))
        g_ptr_array_add(comparison->caveats, g_strdup("Not every step could be done on the page before the change."));
    else if (!ends_on_same_page(comparison->before, comparison->after))
        g_ptr_array_add(comparison->caveats, g_strdup_printf("The left side ended on another page, %s.", shown));
}

static bool join(Repos *repos, Context *context, Comparison *comparison, GError **error)
{
    note_other_page(comparison);
    json_auto_t *args = json_pack("{si}", "before_tiles", count_tiles(comparison->before));
    comparison->difference = workspace_call(repos->workspaces, context->workspace, "browser.compare", args, NULL, NULL,
                                            wait_within(context->wait, JOIN_S), error);
    return comparison->difference != NULL;
}

bool compare_with_base(Repos *repos, Context *context, const Checkout *checkout, const Site *site,
                       const json_t *options, Comparison *comparison, GError **error)
{
    if (!site->local)
        return fail(error, ERROR_INVALID, "only a page of a server in the workspace can be compared");
    comparison->caveats = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *request = side_request(site, options, site->port, AFTER_PICTURE);
    /* The data is copied first, since the steps may change it. */
    g_autoptr(Before) before = before_plan(repos, context, checkout, request, comparison->caveats, error);
    if (!before)
        return false;
    comparison->commit = g_strdup(before_commit(before));
    if (!(comparison->after = shot_take(repos, context, request, error)))
        return fail_prefix(error, "the picture of the page after the change");
    g_autofree char *fault = shot_find_fault(comparison->after);
    if (fault || !shot_check_steps(comparison->after, NULL))
        return true;

    if (!shoot_before(&(LeftSide){repos, context, before, site, options, comparison->after}, comparison, error))
        return fail_prefix(error, "the base commit, %s", comparison->commit);
    return comparison->before_problem || join(repos, context, comparison, error);
}

void comparison_clear(Comparison *comparison)
{
    g_free(comparison->commit);
    json_decref(comparison->before);
    json_decref(comparison->after);
    json_decref(comparison->difference);
    g_free(comparison->before_problem);
    g_free(comparison->before_output);
    g_clear_pointer(&comparison->caveats, g_ptr_array_unref);
    g_clear_pointer(&comparison->blocked, g_ptr_array_unref);
}
