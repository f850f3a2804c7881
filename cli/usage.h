/* Reading a command line against the table of commands, and printing help from it. */
#pragma once
#include <stdio.h>

#include "cli/cli.h"

/* The command that the first words name, with the number of those words; or NULL. */
const CliCommand *usage_find(int count, char **words, int *used);

/* Every CliCommand, and every CliOption of one, in the order of the help. The rows are borrowed. */
GPtrArray *usage_commands(void);
GPtrArray *usage_options(const CliCommand *command);

/* Options and operands as one object. "help" is set if it was asked for, and then nothing else is checked. */
json_t *usage_parse(const CliCommand *command, int count, char **words, GError **error);

/* `prefix`, which may be empty, then the operands as the help shows them: "PREFIX DIGEST [PATH]". */
char *usage_synopsis(const char *prefix, const CliCommand *command);

/* The option's value as the help shows it, such as "FILE..."; NULL for a flag. */
char *usage_option_value(const CliOption *option);

void usage_print_command(FILE *stream, const CliCommand *command);

/* Lists the commands whose first word is `group`, or all if it is NULL. Returns how many there are. */
size_t usage_print_group(FILE *stream, const char *group);
