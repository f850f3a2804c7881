/* A workspace's processes as the host sees them from outside, grouped by the command that they came from. The guest
 * gives each command a supervisor that adopts its orphans, so a family is the tree under one child of the guest. */
#pragma once
#include "workspace/host/census.h"

typedef struct {
    pid_t id;
    int64_t started;    /* on census_now's clock */
    GPtrArray *members; /* entries of the census */
} Family;

typedef struct {
    pid_t id;      /* 0 for any */
    int64_t since; /* only families that started then or later */
} FamilyChoice;

/* An array of Family, valid as long as the census. */
GPtrArray *families_list(const Census *census, pid_t sandbox);

typedef int64_t (*Weight)(const CensusEntry *entry);
int64_t family_weigh(const Family *family, Weight weight);

bool family_is_supervisor(const Family *family, const CensusEntry *member);

/* Kills the chosen families, except their supervisors, which report the end as usual. */
void families_end(pid_t sandbox, FamilyChoice choice);

/* Kills the guest, and with it the whole workspace. */
void families_end_guest(pid_t sandbox);
