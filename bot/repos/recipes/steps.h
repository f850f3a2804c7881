/* Running the parts of a step in a checkout. */
#pragma once
#include "bot/repos/recipes/recipes.h"
#include "bot/repos/recipes/results.h"
#include "bot/workspaces/guest.h"

/* The steps for the checkout's working tree as it is now. The checkout must have a grant. */
Steps *steps_look(Repos *repos, Context *context, const Checkout *checkout, GError **error);

/* Fails with ERROR_NOT_CONFIGURED, saying how to give the repository that step. `steps` is NULL without a grant. */
bool step_fail_absent(Repos *repos, Context *context, const Checkout *checkout, const Steps *steps, RecipeStep step,
                      GError **error);

/* The two ways to replace a step, as a sentence. */
char *step_how_to_replace(const Checkout *checkout, RecipeStep step);

/* One of a part's commands, for guest_run. It owns all that `command` points to. */
typedef struct {
    Command command;
    char *directory;
    GStrv args;
    json_t *env;
} PartCommand;

void part_command_clear(PartCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PartCommand, part_command_clear)

/* `directory` is the checkout's or a copy's. The result also borrows from `command`. */
PartCommand part_command(const Checkout *checkout, const char *directory, const StepPart *part,
                         const RecipeCommand *command);

/* Has a script of scripts/ run it. That script is given `argument`, and then bash's own arguments. */
void part_command_wrap(PartCommand *command, const char *script, const char *argument);

/* Fails with ERROR_TOOL_MISSING if the workspace lacks the program of a guessed part. */
G_GNUC_WARN_UNUSED_RESULT
bool step_check_tools(Repos *repos, Context *context, const Checkout *checkout, const StepPart *part, GError **error);

typedef struct {
    size_t output_limit; /* for each command; 0 shares report_output_limit among the parts */
    bool is_setup;       /* between the begin and the end of inputs.sh: what it reads is noted */
    bool is_check;       /* each test's result is gathered */
} RunOptions;

/* Runs every StepPart, even after one fails, and adds its result. The parts may come from another commit's Steps. A
 * time-out, a limit or a stop is an error, and also the last result's `problem`. */
G_GNUC_WARN_UNUSED_RESULT
bool step_run(Repos *repos, Context *context, const Checkout *checkout, const GPtrArray *parts,
              const RunOptions *options, GPtrArray *results, GError **error);
