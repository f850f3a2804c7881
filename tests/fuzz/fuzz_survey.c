/* A repository's paths and manifests, from which projects and their commands are guessed. The input is a path on each
 * line, then an empty line, then the content of every file. */
#include "bot/repos/recipes/resolve.h"
#include "tests/fuzz/fuzz.h"

static GBytes *read_file(void *content, const char *path G_GNUC_UNUSED)
{
    return g_bytes_new(content, strlen(content));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size);
    g_auto(GStrv) halves = g_strsplit(text, "\n\n", 2);
    if (g_strv_length(halves) < 2)
        return 0;
    g_auto(GStrv) paths = g_strsplit(halves[0], "\n", -1);
    g_auto(GStrv) files = survey_files((const char *const *)paths, read_file, halves[1]);
    g_autoptr(Recipe) nothing = recipe_new();
    g_autoptr(Steps) steps = steps_resolve(NULL, nothing, (const char *const *)files);
    for (RecipeStep step = 0; step < STEP_COUNT; step++) {
        g_assert_cmpuint(steps->parts[step]->len, <=, MAX_GUESSED_PARTS);
        for (guint i = 0; i < steps->parts[step]->len; i++) {
            const StepPart *part = steps->parts[step]->pdata[i];
            g_assert_true(part->origin == FROM_GUESS && part->commands->len > 0 && project_may_be_in(part->folder));
            assert_utf8(part->command);
        }
    }
    return 0;
}
