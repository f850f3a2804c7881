/* The variables of a GitLab pipeline, as {NAME: text}. What only GitLab knows is one of expression.h's marks. */
#pragma once
#include "declared/expression.h"
#include "declared/reader.h"

/* A variable of such a name that no file sets is a secret in the project's settings. */
#define GITLAB_SECRET_NAME "TOKEN|SECRET|PASSW|CREDENTIAL|_KEY$|_PASS$"

/* The pipelines that a merge request starts: its own, and that of the push to its branch. */
typedef enum { PIPELINE_MERGE_REQUEST, PIPELINE_BRANCH, PIPELINE_KINDS } PipelineKind;

/* Those that GitLab predefines. */
json_t *gitlab_variables_new(PipelineKind kind);

/* Lays a `variables` mapping over them, with its references filled in. */
void gitlab_variables_add(Reader *reader, json_t *variables, json_t *declared);

/* NULL if it is not set. */
const char *gitlab_variable(const json_t *variables, const char *name);

/* The text with $NAME and ${NAME} filled in. */
char *gitlab_fill(const char *text, const json_t *variables);
