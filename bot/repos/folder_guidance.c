#include "bot/repos/folder_guidance.h"

#include <string.h>

#include "bot/repos/recipes/declared.h"

#define HEADING \
    "\nThese folders have guidance of their own. Read a folder's file before you change anything beneath it:\n"

enum { MAX_LIST_BYTES = 8000, MAX_PATH_BYTES = 300 };

void folder_guidance_list(const Source *source, const char *base, Wait wait, GString *out)
{
    /* The recipe is kept by commit, so this starts no job for a thread that set-up has not started already. */
    g_autoptr(Recipe) recipe = declared_recipe(source, source_tip(source, base), wait, NULL);
    if (!recipe || !*recipe->guidance)
        return;
    size_t end = g_string_append(out, HEADING)->len + MAX_LIST_BYTES;
    char **path = recipe->guidance;
    for (; *path && out->len < end; path++) {
        g_autofree char *shown = text_one_line(*path, MAX_PATH_BYTES);
        g_string_append_printf(out, "- %s\n", shown);
    }
    if (*path)
        g_string_append_printf(out, "And %u more, which list_files finds with the glob {AGENTS,CLAUDE}.md.\n",
                               g_strv_length(path));
}

bool folder_guidance_check(const Context *context, const char *path, GError **error)
{
    const char *list = context->notices ? strstr(context->notices->str, HEADING) : NULL;
    g_auto(GStrv) lines = g_strsplit(list ? list + strlen(HEADING) : "", "\n", -1);
    for (char **line = lines; *line && g_str_has_prefix(*line, "- "); line++) {
        const char *file = *line + strlen("- "), *slash = strrchr(file, '/');
        if (slash && strncmp(path, file, (size_t)(slash + 1 - file)) == 0)
            return fail(error, ERROR_CONFLICT,
                        "%s was not changed, since its folder has guidance that you have not seen" NEXT_STEP
                        "Read that, and then make the call again.",
                        path);
    }
    return true;
}
