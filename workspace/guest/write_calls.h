/* Holds up the system calls by which a program and its descendants write, replace or delete a file. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t id;
    char *path; /* absolute; NULL if the call cannot change a file that is there */
    bool deletes;
} WriteCall;

/* Starts the command with no signal blocked, and returns its id, or -1 with errno. `*listener` is -1 if the kernel
 * refuses one. Otherwise the caller must serve it for as long as any descendant lives. */
pid_t write_calls_spawn(char **command, int *listener);

/* For a listener that is readable. Each call that is received waits until it is released, which frees its path. */
bool write_call_receive(int listener, WriteCall *call);
void write_call_release(int listener, WriteCall *call);
