/* A parser of server-sent events. It does no input or output, and a chunk may end anywhere. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Receives one event's data lines, joined. A NUL follows, uncounted. Returning false ends the parse. */
typedef bool (*SseHandler)(void *data, const char *event, size_t size, GError **error);

typedef struct SseParser SseParser;

/* An event of more than `max_bytes` is ERROR_TOO_LARGE. */
SseParser *sse_new(size_t max_bytes, SseHandler handler, void *data);
void sse_free(SseParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SseParser, sse_free)

bool sse_feed(SseParser *parser, const char *chunk, size_t size, GError **error);

/* For resuming a stream: the id of the last whole event, or NULL; and the pause that the server asked for, or -1. */
const char *sse_last_id(const SseParser *parser);
int sse_retry_ms(const SseParser *parser);
