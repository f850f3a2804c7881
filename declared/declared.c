#include "declared/declared.h"

#include "base/text.h"

Recipe *declared_read(const RepoFiles *files)
{
    Recipe *recipe = recipe_new();
    static const char *const pins[][2] = {{".nvmrc", "node"}, {".python-version", "python"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pins); i++) {
        g_autoptr(GBytes) content = files->read(files->data, pins[i][0], NULL);
        g_autofree char *text = content ? text_from_saved_file(content, NULL) : NULL;
        if (!text)
            continue;
        RecipeTool *wish = g_new(RecipeTool, 1);
        *wish = (RecipeTool){g_strdup(pins[i][1]), text_one_line(g_strstrip(text), 200), {g_strdup(pins[i][0]), 1}};
        g_ptr_array_add(recipe->tools, wish);
    }
    return recipe;
}
