/* What the service and thimble-browser agree on. docs/reference/browser.md lists the operations. */
#pragma once

/* Inside the workspace. The picture NAME is the files NAME-1.png, NAME-2.png and so on, from the top down. */
#define SHOT_FOLDER "/tmp/thimble-shots"
#define SHOT_TILE_PATH SHOT_FOLDER "/%s-%d.png"
#define SHOT_CLIP_PATH SHOT_FOLDER "/clip.mp4"

enum {
    SHOT_TILE_HEIGHT = 4000,
    SHOT_MAX_WIDTH = 4000,
    SHOT_MAX_TILES = 10,         /* as many files as one Slack message holds */
    SHOT_MAX_COMPARED_TILES = 4, /* both pictures are in memory at once */
    SHOT_MAX_TILE_BYTES = 50 << 20,
    SHOT_MAX_STEPS = 30,
    SHOT_MAX_CLIP_S = 60,
    SHOT_MAX_CLIP_BYTES = 20 << 20,
};
