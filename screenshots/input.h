/* The mouse and the keyboard, in the tab in front. During a recording they move at a pace that a viewer can follow. */
#pragma once
#include "screenshots/keys.h"
#include "screenshots/page.h"

bool input_hover(Page *page, Point point, Wait wait, GError **error);
bool input_click(Page *page, Point point, Wait wait, GError **error);

/* A drag is these two, between which the page may be scrolled. */
bool input_grab(Page *page, Point point, Wait wait, GError **error);
bool input_drop(Page *page, Point from, Point to, Wait wait, GError **error);

/* Takes the pointer off the page, where it would light up whatever scrolls beneath it. */
void input_park_mouse(Page *page);

/* Only in a recording: moves the drawn pointer, to show where a step that needs no mouse acts. */
bool input_show_pointer(Page *page, Point point, Wait wait, GError **error);

/* Replaces the selection in the field that has the focus. */
bool input_type(Page *page, const char *text, Wait wait, GError **error);
bool input_press(Page *page, const Chord *chord, Wait wait, GError **error);
