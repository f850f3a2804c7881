/* One empty disk, made ahead of time: copying the installation's home folder takes longer than starting a sandbox. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct Blank Blank;

/* `path` is where it waits, on the disks' file system. */
Blank *blank_new(const char *path, const char *home);
void blank_free(Blank *blank);

/* As disk_create, but instant if one is waiting. */
bool blank_take(Blank *blank, const char *disk, GError **error);

/* Makes the next in the background, if one was taken. */
void blank_replace(Blank *blank);
