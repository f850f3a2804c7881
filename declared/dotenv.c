#include "declared/dotenv.h"

json_t *dotenv_read(Reader *reader, const char *path)
{
    const char *text = reader_text(reader, path);
    return dotenv_parse(text && reader_spend(reader, 20 * strlen(text)) ? text : "");
}

char *dotenv_find_example(Reader *reader, const char *folder, const char *name)
{
    static const char *const endings[] = {".example", ".sample", ".template", ".dist",
                                          "-example", "-sample", "_example"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *example = g_strconcat(name, endings[i], NULL);
        if (reader_has(reader, folder, example))
            return path_in_repository(folder, example);
    }
    return NULL;
}
