/* The processes that /proc lists at one moment: the machine's for the host, the workspace's for the guest. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct ProcEntry {
    pid_t pid, parent, group;
    char name[16]; /* the process chooses it */
    char state;
    int64_t started; /* on proc_now's clock */
    int64_t threads;
    int64_t resident_bytes;
    int64_t cpu_ticks; /* with those of the children that it has reaped */
    struct ProcEntry *first_child, *next_sibling;
} ProcEntry;

typedef struct ProcTable ProcTable;

ProcTable *proc_table_read(void);
void proc_table_free(ProcTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcTable, proc_table_free)

/* A process's first child, or 0, without the cost of reading the table where the kernel lists children. */
pid_t proc_first_child(pid_t pid);

/* Clock ticks since the machine started. */
int64_t proc_now(void);

const ProcEntry *proc_table_find(const ProcTable *table, pid_t pid);

/* One process, without its links. False if it has gone. */
bool proc_read_entry(pid_t pid, ProcEntry *entry);

/* Appends the entry and its descendants, parents first. */
void proc_add_tree(GPtrArray *entries, const ProcEntry *root);

/* Whether the process exists and is neither `ancestor` nor one of its descendants. */
bool proc_is_outside(const ProcTable *table, pid_t pid, pid_t ancestor);

/* Does nothing if the process's id has passed to another since the table was read. */
void proc_signal(const ProcEntry *entry, int signal_number);

/* Its share of the memory that cannot be dropped and read again. Slower and fairer than `resident_bytes`. */
int64_t proc_private_bytes(const ProcEntry *entry);

int64_t proc_cpu_ticks(const ProcEntry *entry);

/* About how many bytes it and the children that it has reaped have written, to anything. 0 if that cannot be read. */
int64_t proc_written_bytes(const ProcEntry *entry);

/* Whether a thread of it is neither stopped nor dead. */
bool proc_can_run(const ProcEntry *entry);

/* Valid UTF-8, or NULL if the process has gone. */
char *proc_command_line(pid_t pid);
