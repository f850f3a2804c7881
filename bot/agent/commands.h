/* Direct commands: what people can ask for without the model. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/conversation/turn.h"

/* A stored message that is answered at once. */
typedef struct {
    Agent *agent;
    const Thread *thread;
    const Message *message;
    const char *argument;
} Instant;

typedef struct {
    const char *name;
    const char *usage, *help;
    bool unlisted; /* `help` leaves it out, since a button usually sends it */
    bool bare;     /* also recognised without "!", as a whole message */
    bool required; /* the argument */

    /* Either it is answered at once, with Markdown that may be empty... */
    char *(*answer)(const Instant *instant, GError **error);

    /* ...or it is a turn of one tool call. */
    const char *tool;
    const char *parameters[2]; /* with two, the first word goes to the first and the rest to the second */
    json_t *(*arguments)(Tools *tools, Turn *turn, const char *argument, GError **error); /* instead of `parameters` */
    bool is_code;     /* the argument is code, so a chat client's curly quotes in it are made straight */
    bool verbatim;    /* the output is a program's, not Markdown */
    const char *done; /* optional: the thread is told only this, and the output goes to the model */
} DirectCommand;

/* Whether the text is meant as a command. `*command` is NULL if it names none that exists. `argument` is optional. */
bool command_parse(const char *text, const DirectCommand **command, char **argument);

/* What a person meant for a shell, from what a chat client made of it: curly quotes, long dashes, hard spaces. */
char *command_straighten(const char *typed);

/* NULL after the last. */
const DirectCommand *command_at(size_t index);

char *commands_help(void);

/* Runs the command as the turn's one step and returns the answer. Sets `*failed` if the step did, and `*for_model` to a
 * result that the answer leaves out. */
char *command_run(Tools *tools, Turn *turn, const char *text, bool *failed, char **for_model, GError **error);
