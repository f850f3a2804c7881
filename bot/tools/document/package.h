/* The containers that workbooks come in, with libgsf, and the reader of each format. */
#pragma once
#include <gsf/gsf.h>

#include "base/error.h"
#include "bot/tools/document/grid.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GsfInput, g_object_unref)

/* The part that `part` refers to with a type that ends in `type`, or NULL. The strict and the usual form of the
 * standard differ in how types begin. */
GsfInput *package_open_related(GsfInput *part, const char *type);

/* `part` is the package's main part. */
bool xlsx_read(GsfInput *part, Grid *grid, GError **error);
bool ods_read(GsfInput *part, Grid *grid, GError **error);
bool xls_read(const char *path, Grid *grid, GError **error);

/* Refusals that the readers share. */
bool fail_damaged(GError **error, const char *what);
bool fail_encrypted(GError **error);
