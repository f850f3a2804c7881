/* The record of every action, done or refused, and of what it cost. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t thread;        /* 0 for none */
    const char *actor;     /* a person's id, or "thimble" */
    const char *action;    /* a tool's name, or a dotted one such as "git.push" */
    const char *subject;   /* one line: the command, the branch, the host */
    const json_t *detail;  /* optional */
    const GError *refusal; /* NULL if it was done */
} HistoryEntry;

/* Masks secrets, and the login in a web address: a clone URL is often pasted with its token. */
char *history_mask(const char *text);

/* Adds the time and the rules version, and masks secrets. A failure is logged. */
void history_record(Store *store, const HistoryEntry *entry);

typedef struct {
    int64_t thread;     /* 0 for all */
    int64_t before;     /* a row's id, for the next page; 0 for the newest */
    const char *search; /* optional */
    int64_t limit;
} HistoryQuery;

/* Rows, newest first. */
json_t *history_find(Store *store, const HistoryQuery *query, GError **error);

typedef struct {
    const char *model; /* NULL for code run time */
    int64_t input_tokens, cache_read_tokens, cache_write_tokens, output_tokens;
    int64_t cost_micros; /* millionths of a US dollar */
    int64_t code_ms;
} Usage;

bool usage_record(Store *store, int64_t thread, int64_t turn, const Usage *usage, GError **error);

/* Sums over one turn, or over the whole thread if `turn` is 0. */
bool usage_total(Store *store, int64_t thread, int64_t turn, Usage *total, GError **error);
