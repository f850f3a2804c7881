/* A command's output: masked, its head and tail kept in memory, and the whole of it in a file once it is long.
 * What is kept has a line that was redrawn with carriage returns in its last state; the file has every byte. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Output Output;

/* Keeps `limit` bytes. `env` says what to mask. `folder` is where long output is saved; NULL saves none. */
Output *output_new(size_t limit, const json_t *env, const char *folder);
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

void output_add(Output *output, const char *data, size_t size);

/* Says that no more will come. */
void output_finish(Output *output);

/* What has not been marked as read, as valid UTF-8. If it is cut, it says where the rest is. */
char *output_text(const Output *output, bool *cut);
void output_mark_read(Output *output);
