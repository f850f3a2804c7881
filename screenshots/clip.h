/* A recording: the frames that Chromium draws, with a pointer, as H.264 in an MP4 file, which Slack and browsers play.
 * Frames are only stored meanwhile, so that the encoder does not slow the page that is being recorded. */
#pragma once
#include "screenshots/emulation.h"
#include "screenshots/pointer.h"

typedef struct Clip Clip;

/* Fails with ERROR_TOOL_MISSING if the workspace has no encoder. */
bool clip_check_encoder(GError **error);

/* Starts with the tab of that session, and returns once it has a frame. */
Clip *clip_start(DevTools *devtools, const Device *device, const char *session, Wait wait, GError **error);
void clip_free(Clip *clip);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clip, clip_free)

/* Goes on with another tab. */
void clip_watch(Clip *clip, const char *session);

void clip_move_pointer(Clip *clip, Point to, double seconds);
void clip_mark_click(Clip *clip);

/* Ends it and writes SHOT_CLIP_PATH: {"seconds", "bytes", "cut"}. It is cut at SHOT_MAX_CLIP_S. */
json_t *clip_finish(Clip *clip, Wait wait, GError **error);
