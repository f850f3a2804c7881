/* What to do next about bases and spares. Only arithmetic. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    bool exists;     /* there is a base */
    bool is_due;     /* it should be built, or compared with its remote */
    bool is_stuck;   /* copying it has just failed */
    int64_t size_mb; /* of one copy */
    int64_t spares;
} Stock;

typedef struct {
    int64_t spares;    /* for each base */
    int64_t budget_mb; /* for all bases and spares */
    int64_t room_mb;   /* free on the machine, beyond what is left for people; may be negative */
} Allowance;

typedef enum { CHORE_NONE, CHORE_SHED_SPARE, CHORE_SHED_BASE, CHORE_COPY, CHORE_BUILD } Chore;

/* Sets `*which` to the stock that the chore is for. */
Chore plan_next(const Stock *stocks, size_t count, Allowance allowance, size_t *which);
