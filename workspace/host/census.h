/* The machine's processes at one moment, from /proc. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct CensusEntry {
    pid_t pid, parent;
    char name[16]; /* the process chooses it */
    char state;
    int64_t started; /* on census_now's clock */
    int64_t threads;
    int64_t resident_bytes;
    int64_t cpu_ticks; /* with those of the children that it has reaped */
    struct CensusEntry *first_child, *next_sibling;
} CensusEntry;

typedef struct Census Census;

Census *census_take(void);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* A process's first child, or 0, without the cost of a census where the kernel lists children. */
pid_t census_child_of(pid_t pid);

/* Clock ticks since the machine started. */
int64_t census_now(void);

const CensusEntry *census_find(const Census *census, pid_t pid);

/* Appends the entry and its descendants, parents first. */
void census_add_tree(GPtrArray *entries, const CensusEntry *root);

/* Whether the process exists and is neither `ancestor` nor one of its descendants. */
bool census_is_outside(const Census *census, pid_t pid, pid_t ancestor);

/* Does nothing if the process's id has passed to another since the census. */
void census_signal(const CensusEntry *entry, int signal_number);

/* Its share of the memory that cannot be dropped and read again. Slower and fairer than `resident_bytes`. */
int64_t census_private_bytes(const CensusEntry *entry);
