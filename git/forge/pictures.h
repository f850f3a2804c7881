/* Pictures that a pull request's description can show to exactly those who can read the repository. */
#pragma once
#include "git/forge/pulls.h"

/* Begins the name of each file, by which Thimble's own are told from those that people attach. */
#define FORGE_PICTURE_PREFIX "thimble-picture-"

typedef struct {
    char *name;
    GBytes *png;
    char *url; /* NULL until the forge holds it */
} ForgePicture;

/* An array of ForgePicture. `label` is letters, digits and dashes, and differs wherever the content does. */
GPtrArray *forge_pictures_new(void);
void forge_pictures_take(GPtrArray *pictures, const char *label, GBytes *png);

/* Makes these the only ones of Thimble's that the forge holds for the pull request, and sets each `url`. It is safe to
 * repeat. A forge without attachments keeps them in `branch`, which it overwrites, or deletes if there are none. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_set_pictures(ForgeItem item, const char *branch, GPtrArray *pictures, Wait wait, GError **error);

/* The drivers' members. */
bool github_set_pictures(ForgeItem item, const char *branch, GPtrArray *pictures, Wait wait, GError **error);
bool gitea_set_pictures(ForgeItem item, const char *branch, GPtrArray *pictures, Wait wait, GError **error);
