/* A helper process gives up, for good, all that its job does not need: Landlock limits its files, where the kernel
 * has it, and a seccomp allow-list limits its system calls. It can never start a program or signal another process. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Memory, clocks, random bytes and the descriptors that are already open are always allowed. */
typedef enum {
    CONFINE_THREADS = 1 << 0,
    CONFINE_READ_FILES = 1 << 1,  /* beneath `readable` and `writable` */
    CONFINE_WRITE_FILES = 1 << 2, /* beneath `writable`; includes reading */
    CONFINE_NETWORK = 1 << 3,     /* IP clients, and reading what the resolver and TLS need; no Unix socket */
    CONFINE_LISTEN = 1 << 4,      /* binding, listening and accepting */
} ConfineAbility;

typedef struct {
    unsigned abilities;
    /* Files or folders. Both lists end with NULL and are optional; a path that does not exist is skipped. */
    const char *const *readable;
    const char *const *writable;
} Confinement;

/* Call it before starting any thread. Afterwards, a system call that is not allowed fails with EPERM. */
G_GNUC_WARN_UNUSED_RESULT
bool confine_self(const Confinement *confinement, GError **error);

/* For a parser of untrusted bytes, before confine_self: limits its address space, and switches core dumps off. */
G_GNUC_WARN_UNUSED_RESULT bool confine_memory(size_t bytes, GError **error);

bool confine_has_landlock(void);

/* Fails if the kernel lacks a usable Landlock, and says what that leaves open. */
G_GNUC_WARN_UNUSED_RESULT bool confine_check_landlock(GError **error);
