/* Running set-up, and knowing when it no longer holds. The checkout's .git folder keeps the record, so that a copy of
 * the disk has it too. */
#pragma once
#include "bot/repos/recipes/steps.h"

/* Runs it and sets the checkout's `setup`, also when it is cut short. Where a declared install fails, it says so and
 * runs what the lock files imply. A time-out, a limit or a stop is an error. */
G_GNUC_WARN_UNUSED_RESULT
bool setup_run(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error);

/* Sets `*why` to NULL if the last set-up still holds, and else to a clause that says what has changed. */
G_GNUC_WARN_UNUSED_RESULT
bool setup_find_change(Repos *repos, Context *context, const Checkout *checkout, const Steps *steps, char **why,
                       GError **error);

typedef struct {
    char *digest;     /* of the commands; empty while it runs, and once it has failed after having worked */
    bool has_worked;  /* in this checkout, or in the base that it came from */
    bool failed;      /* the last time */
    json_t *left_out; /* [TEXT]: the declared commands that failed, and that it did without */
} SetupRecord;

void setup_record_clear(SetupRecord *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SetupRecord, setup_record_clear)

/* With no record, or a damaged one, set-up has never run. */
G_GNUC_WARN_UNUSED_RESULT
bool setup_record_read(Repos *repos, Context *context, const Checkout *checkout, SetupRecord *record, GError **error);
