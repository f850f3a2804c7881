/* What each protocol implements, and what the three share. */
#pragma once
#include "bot/agent/model/partial_reply.h"

typedef struct Protocol {
    const char *name;        /* as in THIMBLE_MODEL */
    const char *default_url; /* NULL if the operator must name the server */
    const char *path;
    const char *key_header; /* in lower case; NULL if the key is a bearer token */
    const char *key_source; /* completes "Get a key ..." */
    json_t *(*write_request)(const Model *model, const ModelRequest *request);
    void (*read_event)(PartialReply *partial, json_t *event);
    void (*add_headers)(const Model *model, json_t *headers); /* optional; see bot/config/headers.h */
    void (*read_done)(PartialReply *partial);                 /* optional: at "[DONE]" */
} Protocol;

extern const Protocol anthropic_protocol, responses_protocol, chat_protocol;

/* The part's "native" member if this model wrote the item, else NULL. */
json_t *protocol_native(const Model *model, const json_t *item, const json_t *part);

/* An item's text; never blank, which providers reject. */
const char *protocol_text(const json_t *item);

/* How a protocol writes one block of a message. */
typedef struct {
    json_t *(*text)(const char *text);
    json_t *(*image)(const char *media_type, const char *base64);
} BlockWriter;

/* Appends a block for each of the item's pictures, and returns how many of them are images. */
size_t protocol_add_images(const Model *model, const json_t *item, const BlockWriter *writer, json_t *blocks);

/* The same, after a block with the item's text. */
size_t protocol_add_content(const Model *model, const json_t *item, const BlockWriter *writer, json_t *blocks);

/* A call's arguments as a JSON string that holds their text. */
json_t *protocol_arguments(const json_t *part);

/* Marks the end of a prefix that Anthropic's models should cache. `block` and `ttl` may be NULL. */
void protocol_mark_cached(json_t *block, const char *ttl);

/* Overwrites the counters that Anthropic's `usage` object has. */
void anthropic_count(const json_t *reported, Usage *usage, int64_t *hour_tokens);

static inline json_t *array_last(const json_t *array)
{
    return json_array_get(array, json_array_size(array) - 1);
}

/* The JSON that the model's protocol writes for the request, with the pictures of protocol_add_images put in. */
char *protocol_write_body(const Model *model, const ModelRequest *request);
