/* Files compiled into the program by thimble_embed. A table ends with a row whose name is NULL. */
#pragma once
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *name; /* without its folder */
    const char *data; /* a NUL follows, uncounted */
    size_t size;
} EmbeddedFile;

static inline const EmbeddedFile *embedded_find(const EmbeddedFile *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}
