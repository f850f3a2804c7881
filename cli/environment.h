/* Thimble's variables, from the process and from an env file. No other variable is ever picked up. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* An object of the variables that are set; the process outranks the file. Without a file, root reads the installed
 * service's, unless the process names a state folder. The file's proxy and CA variables are put in the process's
 * environment, so call this before any thread starts. */
json_t *environment_load(const char *env_file, GError **error);

/* {NAME: what it means} for every variable that an env file can give. */
json_t *environment_help(void);

/* Every NAME=VALUE of an env file. An error names the line but never repeats a value. */
json_t *environment_parse(GBytes *content, GError **error);

/* THIMBLE_STATE_DIR, else /var/lib/thimble for root and the XDG state folder for others. Absolute. */
char *environment_state_dir(const json_t *environment);

/* Refuses someone who forgot sudo, and would otherwise be given a new, empty Thimble beside the installed one. */
bool environment_check_user(const json_t *environment, GError **error);

/* Who is at the terminal, through sudo too. Not to be freed. */
const char *environment_user_name(void);
