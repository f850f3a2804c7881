#include "bot/tools/tree.h"

#include <string.h>

#include "base/fd.h"
#include "bot/repos/changes.h"
#include "bot/repos/coding.h"
#include "bot/repos/overlay.h"
#include "bot/tools/files.h"
#include "bot/tools/files_report.h"
#include "bot/tools/scratch.h"
#include "bot/tools/seen.h"
#include "bot/tools/tool.h"
#include "bot/workspaces/attachments.h"

/* One call's place in a repository. */
typedef struct {
    Tree *tree;
    char *path;
    char *whole; /* the path that it would have in a workspace */
} Place;

static void place_clear(Place *place)
{
    tree_free(place->tree);
    g_free(place->path);
    g_free(place->whole);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

static bool place_find_path(ToolCall *call, Place *place, GError **error)
{
    const char *named = json_get_text(call->args, "path", ".");
    g_autofree char *typed = overlay_path(place->tree, named);
    if (!typed) {
        fail(error, ERROR_INVALID, "'%.300s' is outside %s" NEXT_STEP "Give the path from the repository's root.",
             named, place->tree->source->grant->name);
        return false;
    }
    if (!(place->path = tree_respell(place->tree, typed, call->context->wait, error)))
        return false;
    g_autofree char *root = overlay_root(place->tree);
    place->whole = g_build_filename(root, place->path, NULL);
    return true;
}

static bool place_open(ToolCall *call, const char *ref, Place *place, GError **error)
{
    place->tree = overlay_enter(call->tools->repos, call->context, call_repo(call), ref, error);
    return place->tree && place_find_path(call, place, error);
}

static const char *ref_of(const ToolCall *call)
{
    return json_get_text(call->args, "ref", NULL);
}

static FileReader *place_reader(const ToolCall *call, const Place *place, GError **error)
{
    int fd = tree_open_file(place->tree, place->path, READ_MAX_BYTES, call->context->wait, error);
    return file_reader_take_fd(fd, place->path, READ_MAX_BYTES, call->context->wait, error);
}

static FileReader *open_in_mirror(ToolCall *call, Place *place, GError **error)
{
    return place_open(call, ref_of(call), place, error) ? place_reader(call, place, error) : NULL;
}

/* A relative path, or one under /workspace/NAME, may mean the repository or the scratch sandbox. */
static FileReader *open_in_either(ToolCall *call, Place *place, GError **error)
{
    const char *path = json_get_text(call->args, "path", "");
    bool rooted = g_path_is_absolute(path) || g_str_has_prefix(path, "~/");
    if (g_str_has_prefix(path, ATTACHMENTS_FOLDER "/") || (rooted && !g_str_has_prefix(path, WORKSPACE_ROOT "/")))
        return scratch_open_file(call, path, READ_MAX_BYTES, error);
    g_autoptr(GError) cause = NULL;
    FileReader *file = open_in_mirror(call, place, &cause);
    if (!file && !json_object_get(call->args, "repo"))
        file = scratch_open_file(call, path, READ_MAX_BYTES, NULL);
    return file ? file : or_null(fail_take(error, &cause));
}

bool tree_read_file(ToolCall *call, GError **error)
{
    g_auto(Place) place = {0};
    g_autoptr(FileReader) file = (text_is_empty(ref_of(call)) ? open_in_either : open_in_mirror)(call, &place, error);
    return file && file_report_content(call, file, NULL, error) &&
           (!place.whole || seen_note_read(call, place.whole, file, error));
}

bool tree_write_file(ToolCall *call, GError **error)
{
    g_auto(Place) place = {0};
    if (!place_open(call, NULL, &place, error))
        return false;
    g_autoptr(GError) cause = NULL;
    g_autoptr(FileReader) old = place_reader(call, &place, &cause);
    if (!old && !error_is(cause, ERROR_NOT_FOUND))
        return fail_take(error, &cause);
    g_autoptr(GBytes) content = file_new_content(call, old, error);
    if (!content || !seen_check_write(call, place.whole, old, content, error) ||
        !overlay_change(call->context, place.tree, place.path, content, error) ||
        !seen_note_write(call, place.whole, content, error))
        return false;
    file_note_diff(call, old, content, NULL);
    file_report_written(call, old, content, old == NULL);
    return true;
}

bool tree_edit_file(ToolCall *call, GError **error)
{
    g_auto(Place) place = {0};
    auto_fd int old = place_open(call, NULL, &place, error)
                          ? tree_open_file(place.tree, place.path, OVERLAY_MAX_FILE, call->context->wait, error)
                          : -1;
    Replacement replacement;
    auto_fd int fd = old < 0 ? -1 : file_edit(call, old, NULL, OVERLAY_MAX_FILE, &replacement, error);
    g_autoptr(GBytes) edited = fd < 0 ? NULL : fd_read_all(fd, READ_MAX_BYTES, error);
    if (!edited || !overlay_change(call->context, place.tree, place.path, edited, error) ||
        !seen_note_edit(call, place.whole, old, fd, error))
        return false;
    file_report_edited(call, &replacement);
    return true;
}

bool tree_remove_file(ToolCall *call, GError **error)
{
    g_auto(Place) place = {0};
    json_auto_t *found =
        place_open(call, NULL, &place, error) ? tree_list(place.tree, place.path, call->context->wait, error) : NULL;
    if (!found)
        return false;
    if (!g_str_equal(json_get_text(json_array_get(found, 0), "path", "/"), place.path))
        return fail(error, ERROR_INVALID, "'%s' is a folder; remove its files one by one", place.path);
    if (!overlay_change(call->context, place.tree, place.path, NULL, error))
        return false;
    g_string_append_printf(call->output, "Removed %s.\n", place.path);
    return true;
}

static bool show_job(ToolCall *call, const Place *place, const char *op, json_t *args, GError **error)
{
    json_auto_t *result = tree_run(place->tree, op, place->path, args, NULL, call->context->wait, error);
    g_string_append(call->output, json_get_text(result, "text", ""));
    return result != NULL;
}

bool tree_search(ToolCall *call, GError **error)
{
    g_auto(Place) place = {0};
    return place_open(call, ref_of(call), &place, error) && show_job(call, &place, "search", call->args, error);
}

bool tree_push(ToolCall *call, GError **error)
{
    if (!pulls_look_before_push(call->tools->pulls, call->context, call_repo(call), error))
        return false;
    g_autoptr(Tree) tree = overlay_enter(call->tools->repos, call->context, call_repo(call), NULL, error);
    return tree && overlay_push(call->context, tree, json_get_text(call->args, "message", NULL), call->output, error);
}

/* Whether the thread's files are those of a checkout, which may have more than the mirror. */
static bool uses_checkout(ToolCall *call, const Tree *tree)
{
    if (!text_is_empty(ref_of(call)) || !tree->row || tree->row->state == CHECKOUT_NEW)
        return false;
    g_autoptr(GError) refusal = NULL;
    if (!coding_admit(call->tools->repos, call->context, &refusal))
        context_notice(call->context, "What the workspace has not pushed is not shown (`%s`).",
                       error_code_name(error_code(refusal)));
    return !refusal;
}

static bool run_list_files(ToolCall *call, GError **error)
{
    g_auto(Place) place = {.tree =
                               overlay_enter(call->tools->repos, call->context, call_repo(call), ref_of(call), error)};
    if (place.tree && uses_checkout(call, place.tree))
        return files_browse(call, text_is_empty(json_get_text(call->args, "glob", NULL)) ? "folder" : "list", error);
    return place.tree && place_find_path(call, &place, error) && show_job(call, &place, "show_list", call->args, error);
}

/* Log and blame are about commits, which unpushed changes are not yet. */
static bool show_history(ToolCall *call, const char *op, GError **error)
{
    g_auto(Place) place = {0};
    if (!place_open(call, ref_of(call), &place, error))
        return false;
    g_clear_pointer(&place.tree->changes, json_decref);
    return show_job(call, &place, op, call->args, error);
}

static bool run_log(ToolCall *call, GError **error)
{
    return show_history(call, "log", error);
}

static bool run_blame(ToolCall *call, GError **error)
{
    return show_history(call, "blame", error);
}

static bool diff_checkout(ToolCall *call, const Place *place, const char *from, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, place->tree->row->repo, error);
    g_autofree char *request = checkout ? files_browse_request(call, checkout) : NULL;
    return checkout &&
           changes_show(call->tools->repos, call->context, checkout, from, place->path, request, call->output, error);
}

static bool run_diff(ToolCall *call, GError **error)
{
    g_auto(Place) place = {0};
    if (!place_open(call, ref_of(call), &place, error))
        return false;
    const char *from = json_get_text(call->args, "from", "");
    if (!*from && place.tree->base)
        from = place.tree->base;
    if (!*from && text_is_empty(ref_of(call)) && place.tree->commit)
        from = place.tree->row ? place.tree->row->base : "HEAD";
    g_autofree char *id = *from ? tree_resolve(place.tree->source, from, error) : NULL;
    if (*from && !id)
        return false;
    if (uses_checkout(call, place.tree))
        return diff_checkout(call, &place, id, error);
    json_auto_t *args = json_pack("{s:s*, s:O*}", "from", id, "offset", json_object_get(call->args, "offset"));
    return show_job(call, &place, "diff", args, error);
}

#define PARAMETERS(required, more) \
    "{\"type\": \"object\", " required "\"properties\": {\"path\": {\"type\": \"string\"}," more "," REF_PARAMETER \
    "," REPO_PARAMETER "}}"

const Tool tree_tools[] = {
    {
        .name = "list_files",
        .description = "List a folder of a repository, or with `glob` the files that match at any depth.",
        .parameters = PARAMETERS("", GLOB_PARAMETER "," OFFSET_PARAMETER),
        .step = "Listing files",
        .subject = "path",
        .needs = NEEDS_THREAD,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .only_reads = true,
        .run = run_list_files,
    },
    {
        .name = "git_log",
        .description = "List pushed commits, newest first; with `path`, those that changed it.",
        .parameters = PARAMETERS(
            "", "\"count\": {\"type\": \"integer\", \"description\": \"20 unless given.\"}," OFFSET_PARAMETER),
        .step = "Reading the log",
        .subject = "path",
        .needs = NEEDS_THREAD,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .only_reads = true,
        .run = run_log,
    },
    {
        .name = "git_blame",
        .description = "Show which pushed commit last changed each line of a file.",
        .parameters = PARAMETERS("\"required\": [\"path\"],",
                                 "\"start_line\": {\"type\": \"integer\"}, \"end_line\": {\"type\": \"integer\"}"),
        .step = "Reading the blame",
        .subject = "path",
        .needs = NEEDS_THREAD,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .only_reads = true,
        .run = run_blame,
    },
    {
        .name = "git_diff",
        .description =
            "Show a diff: with `ref` alone, that commit or pull request; with `from`, what has changed since the two "
            "parted; with neither, all of this thread's changes, pushed or not.",
        .parameters = PARAMETERS("", "\"from\": {\"type\": \"string\"}," OFFSET_PARAMETER),
        .step = "Comparing",
        .subject = "ref",
        .needs = NEEDS_THREAD,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .only_reads = true,
        .run = run_diff,
    },
    {0},
};
