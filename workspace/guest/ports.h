/* Which TCP ports a tree of processes listens on. */
#pragma once
#include <glib.h>
#include <sys/types.h>

/* Adds them to `ports`, an array of int that stays sorted and without repeats. */
void process_tree_ports(pid_t root, GArray *ports);

/* The same for the one process itself. */
void process_ports(pid_t pid, GArray *ports);
