/* How full this machine is: its awake workspaces, and the places promised to ones that have yet to start. */
#pragma once
#include "base/rpc.h"

enum { MAX_BASES_REPORTED = 500 };

typedef struct Room Room;

/* `capacity` may be 0, for one workspace for each GiB of memory. */
Room *room_new(int64_t capacity);
void room_free(Room *room);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Room, room_free)

/* Promises a place if there is one, and sets `*awake` to the count with it. For one thread at a time. */
bool room_promise(Room *room, Rpc *host, const char *workspace, int64_t *awake, Wait wait);
void room_release(Room *room, const char *workspace);

/* This machine's {"load_percent", "free_memory_mb"}. */
json_t *room_machine_load(void);

/* The figures of a presence record. */
json_t *room_report(Room *room, Rpc *host, Wait wait, GError **error);
