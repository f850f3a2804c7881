/* What the well-known actions of workflows come to here. */
#pragma once
#include "declared/plan.h"

/* `with` is {NAME: text}. `step` gives the place, the variables and the rest for any command that the action runs. */
void action_add(Plan *plan, const char *uses, const json_t *with, const Script *step);

/* Adds the wish that an image such as node:22-slim stands for. False if it is neither that nor a plain Debian. */
bool image_add(Plan *plan, const char *image, Place place);

/* The same for the image that a job runs in, if it has one. Another image puts the job in doubt. */
void plan_use_image(Plan *plan, const char *image, Place place);
