/* A command's result, as people and the model read it. */
#pragma once
#include "bot/repos/recipes/steps.h"

enum { STATUS_NOT_FOUND = 127 }; /* a shell's, for a program that is missing */

#define REPORT_HOW_TO_ADD_TOOL \
    "The operator can install it on the machine and run `thimble sandbox install`, with `--bind DIR` if it lies " \
    "outside /usr."

#define REPORT_HOW_TO_PROPOSE "work out the right commands with bash, then call propose_recipe."

/* If the model is the reader, appends a line on what to do about a recipe that is at fault. `out` may be NULL. */
void report_how_to_propose(const Context *context, GString *out);

/* How much of a command's output to ask for: a person gets less than the model. */
size_t report_output_limit(const Context *context);

/* Appends whole lines, without terminal escapes and with the variables of `env` masked. */
void report_text(GString *out, const json_t *env, const char *text);

/* Its output and, if it ran to its end, how it failed and what it left running. */
void report_command(GString *out, const json_t *env, const CommandResult *result, bool completed);

/* One line from a guest's report: "Job 2 (npm run dev): running for 5 s, listening on port 5173". */
void report_job(GString *out, const json_t *env, const GuestJob *job);

/* A notice of a sentence, and a command's output cut to a few thousand bytes. */
void report_notice(Context *context, const char *sentence, const char *output);

/* "deploy (ci.yml:30): it needs a secret" */
char *report_note(const RecipeNote *note);

/* Notices of the declarations that could not be followed. */
void report_notes(Context *context, const Steps *steps);

/* Each appends whole lines: the CI jobs that the check leaves out; the projects for which Thimble lacks that step; and
 * that a part which failed is a guess. */
void report_not_run(GString *out, const Recipe *declared);
void report_unknown_projects(GString *out, const Steps *steps, RecipeStep step);
void report_guess(GString *out, const Checkout *checkout, const StepPart *part, RecipeStep step);

/* "failed: lint: npm run lint (ci.yml:12)", with the counts of its tests. */
char *report_part(const json_t *env, const PartResult *result);

/* A line for each of the first few. */
void report_failed_tests(GString *out, const Checkout *checkout, const PartResult *result);

/* The output of the PartResults that failed, or of all if none did. */
void report_outputs(GString *out, const Checkout *checkout, const GPtrArray *results);
