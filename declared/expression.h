/* The ${{ }} expressions of workflows. Some values are known only on a runner, and whatever depends on one is unknown.
 *
 * `contexts` is an object such as {"matrix": {…}, "env": {…}}. A missing member is null, unless its object has a member
 * "*": then it is unknown. `secrets` and `vars` are always there, and empty, as in a pull request from a fork. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* What stands in a text for a value that could not be filled in. */
#define UNKNOWN_MARK "\1"
#define SECRET_MARK "\2"

enum { EXPRESSION_MAX_TEXT = 1 << 16 };

typedef enum { TRUTH_FALSE, TRUTH_TRUE, TRUTH_UNKNOWN } Truth;

/* An `if`, with or without its braces, while no step has failed. NULL is true. */
Truth expression_condition(const json_t *condition, const json_t *contexts);

/* The text with each expression replaced by its value or by a mark. A result that is too long is one mark. */
char *expression_fill(const char *text, const json_t *contexts);

/* The same for any value, at every depth. A text that is one expression becomes its value, of whatever type. */
json_t *expression_fill_value(json_t *value, const json_t *contexts);

bool expression_is_resolved(const char *text);
