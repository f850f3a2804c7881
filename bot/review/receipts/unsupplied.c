#include "bot/review/receipts/unsupplied.h"

#include "base/json.h"
#include "bot/review/receipts/coverage.h"

/* A file in no language may be any enclosing project's data or configuration. */
static bool may_concern(const char *path, const char *family, const GPtrArray *projects)
{
    const char *families = coverage_families_of(path);
    g_autofree char *word = g_strconcat(" ", family, " ", NULL);
    if (families)
        return strstr(families, word);
    for (guint i = 0; i < projects->len; i++) {
        const Project *project = projects->pdata[i];
        if (g_str_equal(project->ecosystem->family, family) && folder_encloses(project->folder, path))
            return true;
    }
    return false;
}

static bool is_touched(const char *family, const char *source, const Steps *steps, const Change *change)
{
    for (guint i = 0; i < change->files->len; i++) {
        const ChangedFile *file = change_file(change, i);
        const char *paths[] = {file->old, file->new};
        for (size_t at = 0; at < G_N_ELEMENTS(paths); at++)
            if (paths[at] && (g_str_equal(paths[at], source) ||
                              (file->role != FILE_PROSE && may_concern(paths[at], family, steps->projects))))
                return true;
    }
    return change_is_partial(change);
}

bool unsupplied_add(json_t *families, const char *tool, const char *source, const Steps *steps, const Change *change)
{
    bool is_known = false;
    for (guint i = 0; i < steps->projects->len; i++) {
        const Ecosystem *row = ((const Project *)steps->projects->pdata[i])->ecosystem;
        if (!g_str_equal(row->name, tool) && !g_strv_contains(row->toolchains, tool))
            continue;
        if (is_touched(row->family, source, steps, change))
            return false;
        is_known = true;
        json_array_append_new(families, json_string(row->family));
    }
    return is_known;
}

bool unsupplied_hinders(const json_t *families, const StepPart *part)
{
    for (guint i = 0; i < part->commands->len; i++)
        if (json_array_has_text(families, ((const RecipeCommand *)part->commands->pdata[i])->family))
            return true;
    return false;
}

GPtrArray *unsupplied_spared_parts(const json_t *families, const GPtrArray *check)
{
    GPtrArray *spared = g_ptr_array_new();
    bool has_tests = false;
    for (guint i = 0; i < check->len; i++) {
        StepPart *part = check->pdata[i];
        const RecipeCommand *last = part->commands->pdata[part->commands->len - 1];
        if (!*last->family || unsupplied_hinders(families, part))
            continue;
        g_ptr_array_add(spared, part);
        has_tests |= part->kind == CHECK_TEST;
    }
    if (!has_tests)
        g_ptr_array_set_size(spared, 0);
    return spared;
}
