#include "bot/store/python_kernels.h"

#include "bot/store/sql.h"

bool python_kernel_get(Store *store, int64_t thread, char **kernel, GError **error)
{
    return store_text(store, kernel, error, "SELECT kernel AS value FROM python_kernels WHERE thread = ?",
                      sql_int(thread));
}

bool python_kernel_set(Store *store, int64_t thread, const char *kernel, GError **error)
{
    return store_exec(store, error, "INSERT OR REPLACE INTO python_kernels (thread, kernel) VALUES (?, ?)",
                      sql_int(thread), sql_text(kernel));
}
