/* Pictures that a pull request's description can show to exactly those who can read the repository. */
#pragma once
#include "git/forge/client.h"
#include "git/forge/pulls.h"

/* Begins the name of each file, by which Thimble's own are told from those that people attach. */
#define FORGE_PICTURE_PREFIX "thimble-picture-"

/* Begins the label of a review's picture. */
#define FORGE_REVIEW_LABEL "review-"

typedef struct {
    char *name;
    GBytes *png;
    char *url; /* NULL until the forge holds it */
} ForgePicture;

/* An array of ForgePicture. `label` is letters, digits and dashes, and differs wherever the content does. */
GPtrArray *forge_pictures_new(void);
void forge_pictures_take(GPtrArray *pictures, const char *label, GBytes *png);

typedef struct {
    GPtrArray *wanted;
    const char *const *held; /* the addresses that the last call gave */
    const char *branch; /* where a forge without attachments keeps them: overwritten, or deleted if none is wanted */
    GError *left;       /* set if the forge keeps one that is no longer wanted, for the caller to free */
    bool is_of_review;  /* then they stay for good, and replace no others */
} ForgePictures;

/* Makes the wanted ones the only ones of Thimble's that the forge holds for the pull request, and sets each `url`. It
 * is safe to repeat. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_set_pictures(ForgeItem item, ForgePictures *pictures, Wait wait, GError **error);

/* The drivers' members. */
bool github_set_pictures(ForgeItem item, ForgePictures *pictures, Wait wait, GError **error);
bool gitea_set_pictures(ForgeItem item, ForgePictures *pictures, Wait wait, GError **error);
bool gitlab_set_pictures(ForgeItem item, ForgePictures *pictures, Wait wait, GError **error);

/* Sends the picture as the one field of a form, and returns the answer's body. */
json_t *picture_post_form(ForgeItem item, ForgeRequest request, const char *field, const ForgePicture *picture,
                          Wait wait, GError **error);
