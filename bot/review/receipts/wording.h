/* A receipt in words. */
#pragma once
#include "bot/review/receipts/record.h"
#include "bot/store/receipts.h"

/* Markdown, for one that has an outcome. Whatever came from a repository or a person is code, so that it cannot be a
 * link or a mention. */
char *wording_receipt(const Receipt *receipt, const ReceiptRecord *record);

/* The lines of that which say what was found, each as "\n- ...": the reasons, the counts and the tests' names. */
char *wording_findings(const ReceiptRecord *record);

/* The outcome and the counts, as one short line of plain text with nothing of the repository's in it. */
char *wording_summary(const ReceiptRecord *record);

/* One sentence, for one that is stale. */
char *wording_stale(const Receipt *receipt);
