/* A receipt in words. */
#pragma once
#include "bot/review/receipts/record.h"
#include "bot/store/receipts.h"

/* Markdown, for one that has an outcome. Whatever came from a repository or a person is code, so that it cannot be a
 * link or a mention. */
char *wording_receipt(const Receipt *receipt, const ReceiptRecord *record);

/* One sentence, for one that is stale. */
char *wording_stale(const Receipt *receipt);
