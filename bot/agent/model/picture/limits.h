/* What thimble-picture promises the service.
 *
 * It reads one frame with a picture from descriptor 0 and answers there, with {"error"} or with {"width", "height",
 * "shown_height", "tiles"} and then a frame for each tile. No tiles means that the picture is fit as it is. */
#pragma once

enum {
    PICTURE_MAX_SIDE = 2000, /* Anthropic's limit once a request holds more than 20 pictures */
    PICTURE_MAX_BYTES = 2 << 20,
    PICTURE_MAX_TILES = 6,
};
