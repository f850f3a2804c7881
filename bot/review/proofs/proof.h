/* One run of a recipe on the default branch, in a workspace of its own: set-up, start and the check. */
#pragma once
#include "bot/repos/source.h"
#include "bot/review/proofs/verdict.h"

typedef struct {
    ProofFacts facts;
    char *commit;
    Steps *steps;    /* of that commit */
    json_t *results; /* {KEY: {"result", "output": of what failed}}; proof_attach knows the keys */
    GString *log;    /* the same for people and the model: a line for each step, and the output of what failed */
    GError *problem; /* with `facts.has_problem` */
} Proof;

/* Nothing has run yet. `overrides` may be NULL, for the grant's. The commit must be in the mirror; NULL stands for an
 * empty repository. */
Proof *proof_new(const Source *source, const char *commit, const json_t *overrides, Wait wait, GError **error);
void proof_free(Proof *proof);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proof, proof_free)

typedef struct {
    const char *agent, *repo;
    json_t *overrides; /* to try, on an empty disk; NULL proves the recipe as it is, on a copy of the base if there is
                          one */
    const char *host;  /* optional: the one that has the base */
    bool gives_way;    /* at the lowest priority */
    const Context *asker; /* optional: is shown the progress */
} ProofRequest;

/* Whatever goes wrong is part of the proof. Its commit and steps become those that ran. */
void proof_run(Proof *proof, Repos *repos, const ProofRequest *request, Wait wait);

/* Takes the results of set-up, toolchains, services and `start` from a checkout that has just been prepared. */
void proof_observe(Proof *proof, Repos *repos, Context *context, const Checkout *checkout);

/* For a recipe with no check, whose base has been built: set-up has passed, and nothing else needs running. */
void proof_credit_base(Proof *proof);

/* {"outcome", "commit", "finished_ms", "remark", "problem": as error_to_json, or null} */
json_t *proof_summarise(const Proof *proof);

/* Gives each step, toolchain, service and package of recipe_describe's answer its "result" and "output". */
void proof_attach(const json_t *results, json_t *described);

/* Changes with all that decides what runs, but not with the code. */
char *proof_digest(const Proof *proof, Source *source, Wait wait, GError **error);
