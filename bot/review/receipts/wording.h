/* A receipt in words, from its row alone. The row's `record` has what is known of:
 *
 *   outcome, why                        an outcome's words; as error_to_json, if the check could not run
 *   remark                              a sentence of Thimble's own
 *   command, code_ms                    what ran, and how long the receipt took
 *   base, base_branch                   the commit where the branch left its base
 *   files, added, removed               the diffstat
 *   notes, partial                      see notes.h; whether they cover only some of the files
 *   person, asker, link                 who asked, by id and by name, and where
 *   thread_micros, thread_code_ms       the thread's cost so far */
#pragma once
#include <glib.h>
#include <jansson.h>

typedef enum { OUTCOME_PASSED, OUTCOME_FAILED, OUTCOME_BASE_FAILS, OUTCOME_NOT_RUN, OUTCOME_NO_CHECK } Outcome;

const char *wording_outcome(Outcome outcome);

/* Markdown. Whatever came from a repository or a person is code, so that it cannot be a link or a mention. */
char *wording_receipt(const json_t *row);

/* One sentence, for a row whose `stale_by` is set. */
char *wording_stale(const json_t *row);
