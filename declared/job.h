/* One job of a workflow, for one entry of its matrix. */
#pragma once
#include "declared/document.h"
#include "declared/plan.h"

typedef struct {
    const Document *workflow;
    json_t *job;
    const json_t *contexts; /* with `matrix` and `inputs`, and without `env` */
} Job;

/* The contexts of a run for that event on a pull request's branch. */
json_t *job_contexts(const char *event);

/* Adds the job's services and steps to the plan. */
void job_plan(Plan *plan, const Job *job);

/* {NAME: value}: the defaults of `declared`, which is an `inputs` mapping, under the values of `given`. */
json_t *job_inputs(json_t *declared, json_t *given, const json_t *contexts);
