/* What the readers of CI systems share: which jobs check the code, and which entry of a matrix suits this machine. */
#pragma once
#include "declared/plan.h"

#define REASON_SIDE_LINE "it repeats tests, or needs a browser"

/* What a job's or a workflow's name shows it to be, unless that is a check of the code as it stands. */
const char *choice_reason_in_name(const char *name);

/* Whether the name is that of tests which count only if there are no others. */
bool choice_is_side_line(const char *name);

/* Adds an entry of a matrix to `groups`, {PART: [entry]}, under the part of the work that it does. */
void choice_group(Reader *reader, json_t *groups, json_t *entry);

/* The name of one of those parts of a job. */
char *choice_name(const char *job, const char *part, const json_t *groups);

/* The entries of a group, the nearest to a plain run first. */
GPtrArray *choice_sort(const json_t *group);

typedef struct {
    Reader *reader;
    GPtrArray *plans;
    Place place;
    const char *doubt; /* why its checks count only if there are no others; or NULL */
    void (*plan)(Plan *plan, json_t *entry, const void *data);
    const void *data;
    bool must_not_publish; /* it is left out whole if one of its steps would */
} Choice;

/* Plans the entries of a group, and adds the best to the plans. Returns why it did not, or NULL. */
const char *choice_add(const Choice *choice, const char *name, const json_t *group);
