/* Taking a picture with the workspace's browser. Everything in a reply is untrusted. */
#pragma once
#include "bot/repos/repos.h"

/* `request` comes from site_request. The picture stays in the workspace, in tiles. */
json_t *shot_take(Repos *repos, Context *context, json_t *request, GError **error);

/* Fails with the reason if one of the steps found nothing to act on. */
bool shot_check_steps(const json_t *reply, GError **error);

/* Stores the tiles of the workspace's picture `name`, as FILE_STEM.png or numbered, and returns an array of files. */
json_t *shot_fetch_tiles(Repos *repos, Context *context, const json_t *reply, const char *name, const char *file_stem,
                         GError **error);

/* The same for the clip that the browser has just made, as FILE_STEM.mp4. */
json_t *shot_fetch_clip(Repos *repos, Context *context, const char *file_stem, GError **error);

/* A sentence that says why the picture is blank or broken, or NULL. */
char *shot_find_fault(const json_t *reply);
