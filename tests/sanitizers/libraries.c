/* What TSan cannot see, because the distribution's libraries were built without it. Each exception is as narrow as it
 * can be: a race on what a JSON value or a GLib container holds is still reported. */
#include <jansson.h>
#include <stdlib.h>

/* The launcher has no JSON. */
#pragma weak json_set_alloc_funcs

/* Gives jansson's frees a name, for the list below. */
static void free_json(void *memory)
{
    free(memory);
}

__attribute__((constructor)) static void name_json_frees(void)
{
    if (json_set_alloc_funcs)
        json_set_alloc_funcs(malloc, free_json);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer chose the name
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return
        /* jansson's reference counts are atomic, but it also reads them plainly, and lowers them out of sight. */
        "race:^json_incref$\n"
        "race:^json_decref$\n"
        "race:^free_json$\n"
        /* GLib's are out of sight too. */
        "race:^g_bytes_unref$\n"
        /* GLib makes these on first use, under a lock of its own. */
        "race:^thimble_error_quark$\n"
        "race:^g_rw_lock_reader_lock$\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
