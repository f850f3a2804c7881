/* Each appends what one marker of a template stands for. A row that lacks its words ends the program, naming it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* commands.c */
void fill_commands(GString *out);
void fill_man_commands(GString *out);
void fill_completions(GString *out);

/* tables.c */
void fill_variables(GString *out);
void fill_man_variables(GString *out);
void fill_settings(GString *out);
void fill_direct_commands(GString *out);
void fill_button_commands(GString *out);
void fill_refusals(GString *out);
void fill_metrics(GString *out);

/* tools.c */
void fill_tools(GString *out);

/* api.c */
void fill_routes(GString *out);
void fill_safeguards(GString *out);
void fill_openapi_paths(GString *out);
