/* The few POSTs with which clients only ask, and what their bodies look like. Pure. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Before and after decompression. */
enum { READ_ONLY_POST_MAX_BODY = 2 << 20 };

typedef struct ReadOnlyPost ReadOnlyPost;

/* NULL if a POST to this target is none of them. */
const ReadOnlyPost *read_only_post_find(const char *target);

/* `encoding` is the Content-Encoding header, or NULL. */
bool read_only_post_accepts(const ReadOnlyPost *post, const GString *body, const char *encoding);
