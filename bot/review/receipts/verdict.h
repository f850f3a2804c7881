/* A receipt's outcome, as a pure function of its evidence. */
#pragma once
#include "bot/review/receipts/evidence.h"
#include "bot/review/receipts/record.h"

typedef struct {
    Outcome outcome;
    GError *why;      /* with OUTCOME_NOT_RUN */
    GString *remarks; /* each a line */
    struct ReceiptTests tests;
    GPtrArray *lists[LIST_COUNT]; /* of names, borrowed from the evidence */
} Verdict;

/* Once the commit's own run and the base's are known, a verdict of "failed" stands, and needs no further run. */
Verdict verdict_decide(const Evidence *evidence);
void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)
