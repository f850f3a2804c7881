/* The values of buttons name a row in the store, never the command itself. */
#pragma once
#include <stddef.h>
#include <stdint.h>

char *click_value_for_post(int64_t post, size_t index);
char *click_value_for_stop(int64_t turn);
