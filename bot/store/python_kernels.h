/* The table `python_kernels`: the id of the kernel that ran each thread's last Python call. */
#pragma once
#include "bot/store/store.h"

/* Sets `*kernel` (g_free it), to NULL if the thread has run no Python. */
G_GNUC_WARN_UNUSED_RESULT bool python_kernel_get(Store *store, int64_t thread, char **kernel, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool python_kernel_set(Store *store, int64_t thread, const char *kernel, GError **error);
