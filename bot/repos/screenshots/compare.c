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

/* A step may fail there because it uses what the change has added, and that leaves the picture true. */
static char *find_before_problem(const Comparison *comparison, const Serving *serving)
{
    const json_t *before = comparison->before, *after = comparison->after;
    char *broken = shot_find_fault(before);
    if (broken)
        return broken;
    if (serving->lacks_server &&
        json_array_size(json_object_get(before, "failed")) > json_array_size(json_object_get(after, "failed")))
        return g_strdup("Its page needs a server that did not start.");
    /* Such a server may serve what another command has built, which nobody has run there. */
    if (serving->by_hand && json_get_int(before, "status", 0) == 404 && json_get_int(after, "status", 0) != 404)
        return g_strdup("Its server has no such page.");
    return NULL;
}

/* The path alone, since the port may differ. */
static char *final_path(const json_t *reply)
{
    char *path = NULL;
    g_uri_split(json_get_text(reply, "url", ""), G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL, NULL, NULL,
                NULL, &path, NULL, NULL, NULL);
    return path ?: g_strdup("");
}

static void note_other_page(Comparison *comparison)
{
    g_autofree char *before = final_path(comparison->before), *after = final_path(comparison->after);
    g_autofree char *shown = post_format_code(before, MAX_PATH_SHOWN);
    if (!shot_check_steps(comparison->before, NULL))
        g_ptr_array_add(comparison->caveats, g_strdup("Not every step could be done on the page before the change."));
    else if (!g_str_equal(before, after))
        g_ptr_array_add(comparison->caveats, g_strdup_printf("The left side ended on another page, %s.", shown));
}

static bool shoot_before(Repos *repos, Context *context, Before *before, const Site *site, const json_t *options,
                         Comparison *comparison, GError **error)
{
    Serving serving;
    if (!before_serve(before, site->port, &serving, error))
        return false;
    comparison->has_hand_made = serving.has_hand_made;
    json_auto_t *request = side_request(site, options, serving.port, BEFORE_PICTURE);
    comparison->before = shot_take(repos, before_context(before), request, error);
    comparison->before_problem = comparison->before ? find_before_problem(comparison, &serving) : NULL;
    if (!comparison->before || comparison->before_problem)
        comparison->before_output = before_output(before);
    return comparison->before && bring_tiles(repos, before_context(before), context, comparison->before, error);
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

    bool taken = shoot_before(repos, context, before, site, options, comparison, error);
    if (before_context(before)->workspace)
        comparison->blocked = workspace_take_blocked(repos->workspaces, before_context(before)->workspace);
    if (!taken)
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
