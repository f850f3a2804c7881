/* The projects in a repository, judged from a survey of its files and the table of ecosystems. */
#pragma once
#include "workspace/lanes/ecosystems.h"
#include "workspace/lanes/survey.h"

typedef struct Project {
    char *folder; /* "." for the root */
    const Ecosystem *ecosystem;
    /* The enclosing project whose set-up covers this one, as a workspace's does its packages; or NULL. */
    const struct Project *owner;
    GStrv names;        /* of the survey, in its folder */
    const char *marker; /* the one of them that makes it a project */
    /* The name of the check's part that runs its tests, or NULL if none does. Set by steps_resolve. */
    const char *tested_by;
} Project;

/* `paths` are as survey_files gives them. Returns an array of Project, family by family in the table's order, and in
 * each the shallowest first. */
GPtrArray *projects_find(const char *const *paths);

/* Whether `inner` is `outer` or lies beneath it. */
bool folder_encloses(const char *outer, const char *inner);
