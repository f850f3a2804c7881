/* The command line. A command is a row: its operands and options become the arguments of an admin route. */
#pragma once
#include "admin/service.h"
#include "base/rpc.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    json_t *environment; /* Thimble's own variables, from the env file and the process */
    char *state_dir;
    json_t *args; /* by option and operand name, in lower case with underscores */
    bool json;
    int status;     /* the exit status, for a command that has already said what went wrong */
    Cancel *cancel; /* optional: ends calls */
    Rpc *rpc;
    Service *service;
} Cli;

typedef struct {
    const char *name;
    const char *value; /* its placeholder, or NULL for a flag; "N" is a number, and "..." at the end may repeat */
    const char *help;
} CliOption;

typedef struct {
    const char *name;     /* one or two words */
    const char *operands; /* such as "REPO [COMMAND]"; the last may end in "..." to take the remaining words */
    const char *summary;
    const CliOption *options;
    const char *route;
    bool (*prepare)(json_t *args, GError **error); /* optional: completes the route's arguments, from files say */
    void (*print)(const json_t *result);   /* without it, a route's success prints the new version of the rules */
    bool (*run)(Cli *cli, GError **error); /* instead of `route` */
    bool text_only;                        /* takes no --json */
} CliCommand;

#define OPTIONS(...) ((const CliOption[]){__VA_ARGS__, {0}})

/* Each ends with a row whose name is NULL. */
extern const CliCommand serve_commands[], ask_commands[], sandbox_commands[], grant_commands[], spare_commands[],
    fleet_commands[], config_commands[], network_commands[], people_commands[], history_commands[], doctor_commands[],
    connection_commands[], agent_commands[], rules_commands[], skill_commands[], backup_commands[], host_commands[];

/* Calls the running service, or, if there is none, opens the state folder itself for the life of the command. */
json_t *cli_call(Cli *cli, const char *route, json_t *args, GError **error);
json_t *cli_call_bytes(Cli *cli, const char *route, json_t *args, GBytes *bytes, GBytes **reply_bytes, GError **error);

/* Sets `rpc` or `service`, waiting a little for another command that has the folder open. */
bool cli_connect(Cli *cli, GError **error);
void cli_disconnect(Cli *cli);
