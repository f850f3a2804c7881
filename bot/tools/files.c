/* read_file, write_file, edit_file, remove_file, search and post_file. */
#include "bot/tools/files.h"

#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/path.h"
#include "base/text.h"
#include "bot/repos/folder_guidance.h"
#include "bot/store/files.h"
#include "bot/store/written_files.h"
#include "bot/tools/enter.h"
#include "bot/tools/files_report.h"
#include "bot/tools/scratch.h"
#include "bot/tools/seen.h"
#include "bot/tools/tool.h"
#include "bot/tools/tree.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/layout.h"

enum { MAX_CAUSE_BYTES = 300, BROWSE_TIMEOUT_S = 120, BROWSE_OUTPUT_LIMIT = 50000 };

extern const EmbeddedFile tools_scripts[];

/* One call's file. */
typedef struct {
    Checkout *checkout;
    const char *named;
    char *path;
} Target;

static void target_clear(Target *target)
{
    g_clear_pointer(&target->checkout, checkout_free);
    g_free(target->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)

static bool target_open(ToolCall *call, Target *target, GError **error)
{
    target->named = json_get_text(call->args, "path", ".");
    target->checkout = enter_checkout(call, error);
    if (!target->checkout)
        return false;
    bool is_at_home = g_str_has_prefix(target->named, "~/");
    const char *folder = is_at_home                          ? WORKSPACE_HOME
                         : g_path_is_absolute(target->named) ? "/"
                                                             : target->checkout->directory;
    g_autofree char *typed = g_build_filename(folder, target->named + (is_at_home ? 2 : 0), NULL);
    target->path = guest_respell(call->tools->workspaces, call->context->workspace, typed, call->context->wait, error);
    return target->path != NULL;
}

static bool target_open_to_change(ToolCall *call, Target *target, GError **error)
{
    if (!target_open(call, target, error))
        return false;
    g_autofree char *canonical = g_canonicalize_filename(target->path, NULL);
    const char *inner = path_within(canonical, target->checkout->directory);
    return text_is_empty(inner) || folder_guidance_check(call->context, inner + 1, error);
}

static FileReader *target_reader(ToolCall *call, const Target *target, size_t limit, GError **error)
{
    return file_reader_open(call->tools->workspaces, call->context->workspace, target->path, limit, call->context->wait,
                            error);
}

/* Gives a refusal for size its next step. */
static bool fail_with_advice(GError **error, const char *advice)
{
    return error && error_is(*error, ERROR_TOO_LARGE) && fail_next_step(error, "%s", advice);
}

/* A read takes the checkout's presence on trust. Only if it fails is that looked into, and the checkout made again. */
static bool read_from(ToolCall *call,
                      bool (*read)(ToolCall *call, const Target *target, const char *action, GError **error),
                      const char *action, GError **error)
{
    g_auto(Target) target = {0};
    g_autoptr(GError) cause = NULL;
    if (!target_open(call, &target, error))
        return false;
    if (read(call, &target, action, &cause))
        return true;
    if (!call->ran_no_code || checkout_is_on_disk(call->tools->repos, call->context, target.checkout))
        return fail_take(error, &cause);
    call->only_reads = false;
    g_auto(Target) restored = {0};
    return target_open(call, &restored, error) && read(call, &restored, action, error);
}

static bool read_file(ToolCall *call, const Target *target, const char *action G_GNUC_UNUSED, GError **error)
{
    g_autoptr(FileReader) file = target_reader(call, target, READ_MAX_BYTES, error);
    if (!file)
        return fail_with_advice(error, "Read a part of it with bash.");
    return file_report_content(call, file, target->checkout->env, error) &&
           seen_note_read(call, target->path, file, error);
}

static bool run_read_file(ToolCall *call, GError **error)
{
    return read_from(call, read_file, NULL, error);
}

/* Writing back what was read would replace the variable's value by its marker. */
static bool check_unmasked(const Target *target, const char *text, GError **error)
{
    g_auto(GStrv) names = g_strsplit(json_get_text(target->checkout->env, MASK_VARIABLE, ""), " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *marker = mask_marker(*name);
        if (strstr(text, marker))
            return fail(error, ERROR_INVALID,
                        "%s stands for a value that is hidden from you, not for text in a file" NEXT_STEP
                        "Edit around it, or use $%s in a bash command.",
                        marker, *name);
    }
    return true;
}

/* So that the next push commits it. */
static bool note_written(const ToolCall *call, const Target *target, GError **error)
{
    return written_file_add(call->tools->store, call->context->thread->id, target->path, error);
}

static bool run_write_file(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    const char *text = json_get_text(call->args, "content", "");
    if (!target_open_to_change(call, &target, error) || !check_unmasked(&target, text, error))
        return false;
    g_autoptr(GError) cause = NULL;
    g_autoptr(FileReader) old = target_reader(call, &target, READ_MAX_BYTES, &cause);
    g_autoptr(GBytes) content = file_new_content(call, old, error);
    if (!content || !seen_check_write(call, target.path, old, content, error))
        return false;
    file_note_diff(call, old, content, target.checkout->env);
    if (!guest_write_file(call->tools->workspaces, call->context->workspace, target.path, content, call->context->wait,
                          error) ||
        !note_written(call, &target, error) || !seen_note_write(call, target.path, content, error))
        return false;
    file_report_written(call, old, content, error_is(cause, ERROR_NOT_FOUND));
    return true;
}

static bool run_edit_file(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    if (!target_open_to_change(call, &target, error))
        return false;
    g_autoptr(FileReader) file = target_reader(call, &target, READ_MAX_BYTES, error);
    auto_fd int old = file ? file_reader_copy(file, call->tools->store, error) : -1;
    if (old < 0)
        return fail_with_advice(error, "Change it with bash or python.");
    if (!check_unmasked(&target, json_get_text(call->args, "old", ""), error) ||
        !check_unmasked(&target, json_get_text(call->args, "new", ""), error))
        return false;
    Replacement replacement;
    auto_fd int edited = file_edit(call, old, target.checkout->env, READ_MAX_BYTES, &replacement, error);
    if (edited < 0 ||
        !guest_copy_in(call->tools->workspaces, call->context->workspace, target.path, edited, call->context->wait,
                       error) ||
        !note_written(call, &target, error) || !seen_note_edit(call, target.path, old, edited, error))
        return false;
    file_report_edited(call, &replacement);
    return true;
}

static bool run_remove_file(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    if (!target_open_to_change(call, &target, error))
        return false;
    const Command command = {.script = "remove_file.sh", .args = (const char *[]){target.path, NULL}};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(call->tools->workspaces, call->context->workspace, tools_scripts, &command, &result,
                          call->context->wait, error))
        return false;
    if (result.status != 0)
        return fail(error, ERROR_INVALID, "%s", g_strchomp(result.output));
    g_string_append_printf(call->output, "Removed %s.\n", target.named);
    return true;
}

char *files_browse_request(const ToolCall *call, const Checkout *checkout)
{
    json_auto_t *request = json_copy(call->args);
    json_object_set_new(request, "masked", json_string(json_get_text(checkout->env, MASK_VARIABLE, "")));
    return json_format(request);
}

static bool browse(ToolCall *call, const Target *target, const char *action, GError **error)
{
    g_autofree char *place = g_canonicalize_filename(target->path, NULL);
    g_autofree char *request = files_browse_request(call, target->checkout);
    const Command command = {.script = "browse.sh",
                             .args = (const char *[]){action, request, place, target->checkout->directory,
                                                      json_get_text(call->args, "glob", ""),
                                                      call->ran_no_code && target->checkout->grant ? "unverified" : "",
                                                      NULL},
                             .env = target->checkout->env,
                             .timeout_s = BROWSE_TIMEOUT_S,
                             .output_limit = BROWSE_OUTPUT_LIMIT};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(call->tools->workspaces, call->context->workspace, tools_scripts, &command, &result,
                          call->context->wait, error))
        return false;
    if (result.status == 0) {
        g_string_append(call->output, result.output);
        return true;
    }
    json_auto_t *failure = json_parse(result.output, strlen(result.output), NULL);
    g_autofree char *cause = text_one_line(result.output, MAX_CAUSE_BYTES);
    return json_is_object(failure) ? fail_from_json(error, failure)
                                   : fail(error, ERROR_INVALID, "%s", *cause ? cause : "the search was ended");
}

bool files_browse(ToolCall *call, const char *action, GError **error)
{
    return read_from(call, browse, action, error);
}

static bool run_search(ToolCall *call, GError **error)
{
    return files_browse(call, "search", error);
}

static bool run_post_file(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    g_autoptr(FileReader) file =
        target_open(call, &target, error) ? target_reader(call, &target, FILES_MAX_BYTES, error) : NULL;
    return file && file_post(call, file, target.checkout->env, error);
}

#define PATH_PARAMETER \
    "\"path\": {\"type\": \"string\", \"description\": \"From the repository's root, or absolute.\"}," REPO_PARAMETER

const Tool file_tools[] = {
    {
        .name = "read_file",
        .description =
            "Read a text file, a PDF or a workbook, or look at a picture. Each line comes after its number and a tab, "
            "which are not part of the file. A long file is cut and says where to read on.",
        .parameters = "{\"type\": \"object\", \"required\": [\"path\"], \"properties\": {" PATH_PARAMETER ","
                      "\"start_line\": {\"type\": \"integer\"}, \"end_line\": {\"type\": \"integer\"}, "
                      "\"start_column\": {\"type\": \"integer\"}," REF_PARAMETER "}}",
        .step = "Reading",
        .subject = "path",
        .needs = NEEDS_WORKSPACE,
        .repeatable = true,
        .only_reads = true,
        .run = run_read_file,
        .standard = tree_read_file,
        .standard_if = "ref",
    },
    {
        .name = "write_file",
        .description = "Create a text file, with its folders, or replace all of one.",
        .parameters = "{\"type\": \"object\", \"required\": [\"path\", \"content\"], \"properties\": {" PATH_PARAMETER
                      ", \"content\": {\"type\": \"string\"}}}",
        .step = "Writing",
        .subject = "path",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .run = run_write_file,
        .standard = tree_write_file,
    },
    {
        .name = "edit_file",
        .description = "Replace one piece of a text file. `old` must match exactly, indentation included, and only "
                       "once unless `replace_all` is set. Write plain newlines; the file's own line endings are kept.",
        .parameters =
            "{\"type\": \"object\", \"required\": [\"path\", \"old\", \"new\"], \"properties\": {" PATH_PARAMETER
            ", \"old\": {\"type\": \"string\"}, \"new\": {\"type\": \"string\"},"
            "\"replace_all\": {\"type\": \"boolean\"}}}",
        .step = "Editing",
        .subject = "path",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .run = run_edit_file,
        .standard = tree_edit_file,
    },
    {
        .name = "remove_file",
        .description = "Remove one file.",
        .parameters = "{\"type\": \"object\", \"required\": [\"path\"], \"properties\": {" PATH_PARAMETER "}}",
        .step = "Removing",
        .subject = "path",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .run = run_remove_file,
        .standard = tree_remove_file,
    },
    {
        .name = "search",
        .description = "Find lines that match a Perl-style regular expression, as PATH:LINE:TEXT. Files that git "
                       "ignores are skipped unless `path` leads into them.",
        .parameters = "{\"type\": \"object\", \"required\": [\"pattern\"], \"properties\": {"
                      "\"pattern\": {\"type\": \"string\"},"
                      "\"path\": {\"type\": \"string\", \"description\": \"A folder or file; else the "
                      "repository.\"}," GLOB_PARAMETER "," OFFSET_PARAMETER ","
                      "\"ignore_case\": {\"type\": \"boolean\"},"
                      "\"context\": {\"type\": \"integer\", \"description\": \"Lines to show around each "
                      "match.\"}," REF_PARAMETER "," REPO_PARAMETER "}}",
        .step = "Searching",
        .subject = "pattern",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .only_reads = true,
        .run = run_search,
        .standard = tree_search,
        .standard_if = "ref",
    },
    {
        .name = "post_file",
        .description = "Attach a file of up to 50 MiB to the thread. People cannot open paths in the workspace.",
        .parameters = "{\"type\": \"object\", \"required\": [\"path\"], \"properties\": {" PATH_PARAMETER ","
                      "\"caption\": {\"type\": \"string\"}}}",
        .step = "Posting a file",
        .subject = "path",
        .needs = NEEDS_WORKSPACE,
        .repeatable = true,
        .run = run_post_file,
        .standard = scratch_post_file,
    },
    {0},
};
