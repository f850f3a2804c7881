#include "bot/review/receipts/setup_failure.h"

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/regex.h"
#include "base/text.h"

enum { MAX_COMMAND = 120 };

/* As the package clients say that a registry is out of reach, or does not hand out what they ask for. */
#define DOWNLOAD_FAILED \
    "\\b(E40[0-9]|E5\\d\\d|ERR_PNPM_(META_)?FETCH_\\w+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONNRESET)\\b|" \
    "\\b(40[134]|429|50[0234]):? \\(?(Not Found|Forbidden|Unauthorized|Too Many|Bad Gateway|Service Unav|Gateway " \
    "Time|" \
    "Internal Server|(Client|Server) Error)|HTTP error [45]\\d\\d|Could not (transfer artifact|resolve host|fetch " \
    "URL)|" \
    "(Failed|Unable) to (download|fetch)|could not be downloaded|Max retries exceeded|name resolution"

static const PartResult *first_failed(const GPtrArray *results)
{
    for (guint i = 0; results && i < results->len; i++)
        if (part_result_failed(results->pdata[i]))
            return results->pdata[i];
    return NULL;
}

static char *name_command(const PartResult *failed, const json_t *env)
{
    if (!failed)
        return g_strdup("");
    g_autofree char *masked = mask_text(env, failed->part->command);
    g_autofree char *command = text_one_line(masked, MAX_COMMAND);
    return g_strdup_printf(", at: %s", command);
}

void setup_failure_explain(const GPtrArray *results, const json_t *env, const char *how_to_replace, GError **problem)
{
    const PartResult *failed = first_failed(results);
    g_autofree char *where = name_command(failed, env);
    if (failed && g_regex_match(REGEX(DOWNLOAD_FAILED, G_REGEX_CASELESS), failed->output->str, 0, NULL))
        fail(problem, ERROR_FAILED,
             "a download fails in Thimble's workspace, so set-up fails, on the base too%s" NEXT_STEP
             "The repository may not be at fault. An admin can check that the registry is reachable and has the "
             "package; the output is in the thread. Then `!receipt` tries again.",
             where);
    else if (how_to_replace)
        fail(problem, ERROR_FAILED, "the set-up that Thimble guessed fails, on the base too%s" NEXT_STEP "%s", where,
             how_to_replace);
    else
        fail(problem, ERROR_FAILED,
             "set-up fails, on the base too%s" NEXT_STEP
             "Its output, in the thread, shows whether the repository or the workspace lacks something.",
             where);
}

static json_t *failed_folders(const GPtrArray *results)
{
    json_t *folders = json_array();
    for (guint i = 0; results && i < results->len; i++) {
        const PartResult *result = results->pdata[i];
        for (guint at = 0; part_result_failed(result) && at < result->part->commands->len; at++) {
            const char *folder = ((const RecipeCommand *)result->part->commands->pdata[at])->folder;
            if (!json_array_has_text(folders, folder))
                json_array_append_new(folders, json_text(folder));
        }
    }
    return folders;
}

/* A command above a folder may reach into it, unless it is one project's own. */
static bool depends_on(const StepPart *part, const json_t *folders)
{
    for (guint i = 0; i < part->commands->len; i++) {
        const char *folder = ((const RecipeCommand *)part->commands->pdata[i])->folder;
        for (size_t at = 0; at < json_array_size(folders); at++) {
            const char *failed = json_string_value(json_array_get(folders, at));
            if (folder_encloses(failed, folder) || (part->origin != FROM_GUESS && folder_encloses(folder, failed)))
                return true;
        }
    }
    return false;
}

GPtrArray *setup_failure_spared_parts(const GPtrArray *results, const GPtrArray *check, json_t *folders)
{
    json_auto_t *failed = failed_folders(results);
    GPtrArray *spared = g_ptr_array_new();
    bool has_tests = false;
    for (guint i = 0; json_array_size(failed) > 0 && i < check->len; i++) {
        StepPart *part = check->pdata[i];
        if (depends_on(part, failed))
            continue;
        g_ptr_array_add(spared, part);
        has_tests |= part->kind == CHECK_TEST;
    }
    if (has_tests)
        json_array_extend(folders, failed);
    else
        g_ptr_array_set_size(spared, 0);
    return spared;
}
