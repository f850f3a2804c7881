/* read_file, write_file, edit_file, remove_file, search and post_file. */
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/token.h"
#include "bot/store/files.h"
#include "bot/store/written_files.h"
#include "bot/tools/enter.h"
#include "bot/tools/files_report.h"
#include "bot/tools/scratch.h"
#include "bot/tools/tool.h"
#include "bot/tools/tree.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"

enum { MAX_MATCH_LINES = 200, MAX_MATCH_BYTES = 300, MAX_CONTEXT = 20, SEARCH_TIMEOUT_S = 120 };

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
    if (g_path_is_absolute(target->named))
        target->path = g_strdup(target->named);
    else if (g_str_has_prefix(target->named, "~/"))
        target->path = g_build_filename(WORKSPACE_HOME, target->named + 2, NULL);
    else
        target->path = g_build_filename(target->checkout->directory, target->named, NULL);
    return true;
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

static bool run_read_file(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    if (!target_open(call, &target, error))
        return false;
    g_autoptr(FileReader) file = target_reader(call, &target, READ_MAX_BYTES, error);
    if (!file)
        return fail_with_advice(error, "Read a part of it with bash.");
    return file_report_content(call, file, target.checkout->env, error);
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
    if (!target_open(call, &target, error) || !check_unmasked(&target, text, error))
        return false;
    g_autoptr(GError) cause = NULL;
    g_autoptr(FileReader) old = target_reader(call, &target, READ_MAX_BYTES, &cause);
    g_autoptr(GBytes) content = file_new_content(call, old, error);
    if (!content ||
        !guest_write_file(call->tools->workspaces, call->context->workspace, target.path, content, call->context->wait,
                          error) ||
        !note_written(call, &target, error))
        return false;
    file_report_written(call, content, error_is(cause, ERROR_NOT_FOUND));
    return true;
}

static bool run_edit_file(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    if (!target_open(call, &target, error))
        return false;
    g_autoptr(FileReader) file = target_reader(call, &target, READ_MAX_BYTES, error);
    auto_fd int old = file ? file_reader_copy(file, call->tools->store, error) : -1;
    if (old < 0)
        return fail_with_advice(error, "Change it with bash or python.");
    if (!check_unmasked(&target, json_get_text(call->args, "old", ""), error) ||
        !check_unmasked(&target, json_get_text(call->args, "new", ""), error))
        return false;
    Replacement replacement;
    auto_fd int edited = file_edit(call, old, READ_MAX_BYTES, &replacement, error);
    fd_close(&old);
    if (edited < 0 ||
        !guest_copy_in(call->tools->workspaces, call->context->workspace, target.path, edited, call->context->wait,
                       error) ||
        !note_written(call, &target, error))
        return false;
    file_report_edited(call, &replacement);
    return true;
}

static bool run_remove_file(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    if (!target_open(call, &target, error))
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

static GStrv search_arguments(const json_t *args, const char *place)
{
    g_autofree char *most = g_strdup_printf("%d", MAX_MATCH_LINES + 1);
    int64_t lines_around = json_get_int(args, "context", 0);
    g_autofree char *context = g_strdup_printf("--context=%d", (int)CLAMP(lines_around, 0, MAX_CONTEXT));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, place, most, context, NULL);
    if (json_get_bool(args, "ignore_case", false))
        g_strv_builder_add(builder, "--ignore-case");
    g_strv_builder_add_many(builder, "-e", json_get_text(args, "pattern", ""), "--", NULL);
    const char *glob = json_get_text(args, "glob", "");
    g_autofree char *pathspec = g_strconcat(strchr(glob, '/') ? ":(glob)" : ":(glob)**/", glob, NULL);
    if (*glob)
        g_strv_builder_add(builder, pathspec);
    return g_strv_builder_end(builder);
}

/* git names files from the folder that it searched; `folder` makes those paths that read_file takes. */
static void show_matches(const char *matches, const char *folder, GString *out)
{
    g_autofree char *masked = token_mask_excerpts(matches);
    g_auto(GStrv) lines = g_strsplit(masked, "\n", MAX_MATCH_LINES + 1);
    size_t shown = 0;
    for (; lines[shown] && *lines[shown] && shown < MAX_MATCH_LINES && out->len < FILE_SHOWN_BYTES; shown++) {
        g_autofree char *line = text_clip(lines[shown], MAX_MATCH_BYTES);
        bool names_file = !g_str_equal(line, "--") && !g_str_has_prefix(line, "[…");
        g_string_append_printf(out, "%s%s\n", names_file ? folder : "", g_strchomp(line));
    }
    if (shown == 0)
        g_string_append(out, "No matches.\n");
    else if (lines[shown] && *lines[shown])
        g_string_append(out, "[there are more; narrow the pattern, the path or the glob]\n");
}

static char *folder_prefix(const Target *target, const char *searched)
{
    g_autofree char *folder = g_strconcat(searched, g_str_equal(searched, "/") ? "" : "/", NULL);
    g_autofree char *root = g_strconcat(target->checkout->directory, "/", NULL);
    return g_strdup(g_str_has_prefix(folder, root) ? folder + strlen(root) : folder);
}

static bool run_search(ToolCall *call, GError **error)
{
    g_auto(Target) target = {0};
    if (!target_open(call, &target, error))
        return false;
    g_autofree char *place = g_canonicalize_filename(target.path, NULL);
    g_auto(GStrv) args = search_arguments(call->args, place);
    const Command command = {.script = "search.sh",
                             .args = (const char *const *)args,
                             .env = target.checkout->env,
                             .timeout_s = SEARCH_TIMEOUT_S,
                             .output_limit = GUEST_MAX_OUTPUT_LIMIT};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(call->tools->workspaces, call->context->workspace, tools_scripts, &command, &result,
                          call->context->wait, error))
        return false;
    /* 1 is no match, and 141 is git being told that there were enough. */
    if (result.status != 0 && result.status != 1 && result.status != 141) {
        g_autofree char *cause = text_one_line(result.output, MAX_MATCH_BYTES);
        return fail(error, ERROR_INVALID, "the search failed: %s", cause);
    }
    g_auto(GStrv) folder_and_matches = g_strsplit(result.output, "\n", 2);
    if (g_strv_length(folder_and_matches) < 2)
        return fail(error, ERROR_FAILED, "the search gave no answer");
    g_autofree char *folder = folder_prefix(&target, folder_and_matches[0]);
    show_matches(folder_and_matches[1], folder, call->output);
    return true;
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
        .parameters =
            "{\"type\": \"object\", \"required\": [\"path\"], \"properties\": {" PATH_PARAMETER ","
            "\"start_line\": {\"type\": \"integer\"}, \"end_line\": {\"type\": \"integer\"}," REF_PARAMETER "}}",
        .step = "Reading",
        .subject = "path",
        .needs = NEEDS_WORKSPACE,
        .repeatable = true,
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
                      "\"path\": {\"type\": \"string\", \"description\": \"A folder or file; else the repository.\"},"
                      "\"glob\": {\"type\": \"string\", \"description\": \"Only files like *.css or src/**/*.ts.\"},"
                      "\"ignore_case\": {\"type\": \"boolean\"},"
                      "\"context\": {\"type\": \"integer\", \"description\": \"Lines to show around each "
                      "match.\"}," REF_PARAMETER "," REPO_PARAMETER "}}",
        .step = "Searching",
        .subject = "pattern",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .repeatable = true,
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
