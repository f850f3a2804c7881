/* A command's result, as people and the model read it. */
#pragma once
#include "bot/workspaces/guest.h"

#define REPORT_HOW_TO_ADD_TOOL \
    "The operator can install it on the machine and run `thimble sandbox install`, with `--bind DIR` if it lies " \
    "outside /usr."

/* How much of a command's output to ask for: a person gets less than the model. */
size_t report_output_limit(const Context *context);

/* Appends whole lines, without terminal escapes and with the variables of `env` masked. */
void report_text(GString *out, const json_t *env, const char *text);

/* Its output and, if it ran to its end, how it failed and what it left running. */
void report_command(GString *out, const json_t *env, const CommandResult *result, bool completed);

/* One line from a guest's report: "Job 2 (npm run dev): running for 5 s, listening on port 5173". */
void report_job(GString *out, const json_t *env, const GuestJob *job);
