/* Host names in one spelling, safe to compare and to show. Pure. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { HOSTNAME_MAX = 253 };

typedef struct {
    char text[HOSTNAME_MAX + 1];
} Hostname;

/* Lower case, with no final dot. Fails unless every label is 1 to 63 letters, digits, hyphens or underscores. */
bool hostname_parse(const void *text, size_t length, Hostname *name);

/* Whether it is `domain` or lies under it. */
bool hostname_is_within(const char *name, const char *domain);
