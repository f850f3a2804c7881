/* What the command line prints. Control characters in any text are replaced, so none can drive the terminal. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdio.h>

void output_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
void output_json(const json_t *value);
void output_rules_version(const json_t *result);

/* What a restore has "withheld" or "brought_back", if anything. */
void output_access(const json_t *result);
/* What a change would do. */
void output_preview(const json_t *result);

void output_error(const GError *error);

/* After a table: what is wrong with one of its rows, if `problem` is an error as error_to_json writes it. */
void output_problem(const char *subject, const json_t *problem);

/* A value as a person would write it: text without quotes, a list with commas, null as nothing. */
char *output_plain(const json_t *value);

/* Aligned columns from an array of objects. `columns` names their members, separated by spaces; one that ends in
 * "_ms" is shown as a time. Prints `if_empty` instead when there are no rows. */
void output_table(const json_t *rows, const char *columns, const char *if_empty);
