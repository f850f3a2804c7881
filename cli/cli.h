/* The command line. A command is a row: its operands and options become the arguments of an admin route. */
#pragma once
#include "admin/service.h"
#include "base/rpc.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    json_t *environment; /* Thimble's own variables, from the env file and the process */
    char *state_dir;
    json_t *args; /* the options and operands that were given, by key */
    bool json;
    int status;     /* the exit status, for a command that has already said what went wrong */
    Cancel *cancel; /* optional: ends calls */
    Rpc *rpc;
    Service *service;
} Cli;

typedef enum {
    OPTION_FLAG,   /* takes no value; true if given */
    OPTION_TEXT,   /* a string */
    OPTION_NUMBER, /* an integer, 0 or more */
    OPTION_LIST,   /* may be repeated; an array of strings */
} CliOptionType;

typedef struct {
    const char *name; /* with underscores for hyphens, also its key in `Cli.args` */
    CliOptionType type;
    const char *placeholder; /* for the value, in the help; NULL for a flag */
    const char *help;
} CliOption;

/* Every operand is a string. */
typedef enum {
    OPERAND_REQUIRED,
    OPERAND_OPTIONAL, /* only optional operands may follow */
    OPERAND_REST,     /* one or more words, joined by spaces; comes last */
} CliOperandType;

typedef struct {
    const char *key; /* in `Cli.args` */
    CliOperandType type;
    const char *placeholder; /* in the help */
} CliOperand;

typedef struct {
    const char *name; /* one or two words */
    const CliOperand *operands;
    const char *summary;
    const CliOption *options;
    const char *route;
    bool (*prepare)(json_t *args, GError **error); /* optional: completes the route's arguments, from files say */
    void (*print)(const json_t *result);   /* without it, a route's success prints the new version of the rules */
    bool (*run)(Cli *cli, GError **error); /* instead of `route` */
    bool writes_rules;                     /* takes --base-version and --preview */
    bool text_only;                        /* takes no --json */
    bool is_daemon;                        /* prints its whole log */
} CliCommand;

#define OPERANDS(...) ((const CliOperand[]){__VA_ARGS__, {0}})
#define OPTIONS(...) ((const CliOption[]){__VA_ARGS__, {0}})

/* Each ends with a row whose name is NULL. */
extern const CliCommand serve_commands[], ask_commands[], sandbox_commands[], grant_commands[], spare_commands[],
    mention_commands[], hosts_commands[], config_commands[], network_commands[], people_commands[], history_commands[],
    doctor_commands[], connection_commands[], agent_commands[], rules_commands[], skill_commands[], memory_commands[],
    backup_commands[], host_commands[], mcp_commands[], mcp_login_commands[], automation_commands[];

/* `thimble repo recipe` */
bool recipe_command(Cli *cli, GError **error);

/* Calls the running service, or, if there is none, opens the state folder itself for the life of the command. */
json_t *cli_call(Cli *cli, const char *route, json_t *args, GError **error);
json_t *cli_call_bytes(Cli *cli, const char *route, json_t *args, GBytes *bytes, GBytes **reply_bytes, GError **error);

/* Sets `rpc` or `service`, waiting a little for another command that has the folder open. */
bool cli_connect(Cli *cli, GError **error);
void cli_disconnect(Cli *cli);
