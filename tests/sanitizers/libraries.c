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
#ifdef __SANITIZE_THREAD__
void __tsan_acquire(void *address);
void __tsan_release(void *address);
void __real_g_atomic_rc_box_release_full(void *box, void (*clear)(void *)) __attribute__((weak));
void __wrap_g_atomic_rc_box_release_full(void *box, void (*clear)(void *));

static _Thread_local void (*real_clear)(void *);

static void clear_after_every_release(void *box)
{
    __tsan_acquire(box);
    real_clear(box);
}

/* Tells TSan what GLib's count ensures: the last holder frees only after the others have let go. */
void __wrap_g_atomic_rc_box_release_full(void *box, void (*clear)(void *))
{
    real_clear = clear;
    __tsan_release(box);
    __real_g_atomic_rc_box_release_full(box, clear_after_every_release);
}
#endif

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
