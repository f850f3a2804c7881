/* Calls to the functions of in_page.js and its fellows. They run in an isolated world of each frame, which shares the
 * page's elements and nothing else with its scripts. Each takes its `argument`, which may be NULL. What a function
 * throws is ERROR_INVALID, and a frame that has gone or navigated meanwhile is ERROR_FAILED. */
#pragma once
#include "screenshots/page.h"

/* In one frame of the tab in front; NULL is the main one. */
json_t *world_run(Page *page, const char *frame, const char *function, json_t *argument, Wait wait, GError **error);

/* A DevTools command, to the session that has the frame. */
json_t *world_call(Page *page, const char *frame, const char *method, json_t *params, Wait wait, GError **error);

/* In the main frame, and again if the page navigates meanwhile. */
json_t *page_run(Page *page, const char *function, json_t *argument, Wait wait, GError **error);

/* [{"id", "parentId", "url"}] of the tab's frames but the main one, parents first; the first 30. */
json_t *world_frames(Page *page, Wait wait, GError **error);

/* Calls the function in each frame until it gives something other than null: {"value", "frame"?}. Else JSON null. */
json_t *world_search(Page *page, const char *function, json_t *argument, Wait wait, GError **error);

/* Searches again and again. ERROR_NOT_FOUND after `seconds`, naming the selector: the argument, or its "selector". */
json_t *world_await(Page *page, const char *function, json_t *argument, double seconds, Wait wait, GError **error);

/* {"objectId"} of the element that a search came upon. */
json_t *world_found_element(Page *page, const json_t *found, Wait wait, GError **error);

/* A place on the screen, in the page's pixels. */
typedef struct {
    double x, y, width, height;
} Bounds;

/* Of that element, whatever frame it is in, and of the inside of one of world_frames. */
bool world_found_bounds(Page *page, const json_t *found, Bounds *bounds, Wait wait, GError **error);
bool world_frame_bounds(Page *page, const char *frame, Bounds *bounds, Wait wait, GError **error);

/* Calls the function, in the parent's world, with the element that holds a frame of world_frames and the argument. */
bool world_run_on_holder(Page *page, const json_t *frame, const char *function, json_t *argument, Wait wait,
                         GError **error);

/* Calls it in every world that the tab has, and does not wait. */
void world_post_everywhere(Page *page, const char *function);
