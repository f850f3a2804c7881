#include "declared/assemble.h"

#include "declared/services.h"

enum { MAX_CHECKS = 24, MAX_SETUP = 60, MAX_PACKAGES = 200, MAX_BYTES = 1 << 20 };

/* The commands of one plan that have the same role, family, folder and certainty. */
typedef struct {
    Plan *plan;
    const Planned *first;
    GPtrArray *members; /* of Planned */
} Candidate;

static void candidate_free(void *data)
{
    g_ptr_array_unref(((Candidate *)data)->members);
    g_free(data);
}

static CheckKind kind_of(Role role)
{
    return role == ROLE_TEST    ? CHECK_TEST
           : role == ROLE_LINT  ? CHECK_LINT
           : role == ROLE_TYPES ? CHECK_TYPES
                                : CHECK_BUILD;
}

bool recipe_has_check(const Recipe *recipe, CheckKind kind)
{
    for (guint i = 0; i < recipe->checks->len; i++)
        if (((const RecipeCheck *)recipe->checks->pdata[i])->kind == kind)
            return true;
    return false;
}

/* A command that is not known prepares for what follows it. At the end of its job it is a check, if the job's name says
 * that it has one. So is a build. */
static void settle_roles(Plan *plan)
{
    Role named = role_of_name(plan->name);
    if (named == ROLE_UNKNOWN && MENTIONS(plan->name, "^(ci|check|verify|validate|main|run)"))
        named = MENTIONS(plan->name, "^(ci|checks?|main|run)($| )") ? ROLE_TEST : ROLE_LINT;
    /* If its real check was refused, what is left is no stand-in for it. */
    for (guint i = 0; i < plan->notes->len; i++)
        named = ((const RecipeNote *)plan->notes->pdata[i])->is_check ? ROLE_UNKNOWN : named;
    Role last = ROLE_NOISE;
    for (guint i = 0; i < plan->commands->len; i++) {
        Role role = ((const Planned *)plan->commands->pdata[i])->role;
        last = role >= ROLE_LINT ? role : last;
    }
    bool is_followed = plan->compares_with_git && !last, install_follows = false;
    for (guint i = plan->commands->len; i-- > 0;) {
        Planned *planned = plan->commands->pdata[i];
        bool is_check = named >= ROLE_BUILD && named <= ROLE_TEST;
        if (planned->role == ROLE_UNKNOWN && !is_followed && (last || is_check))
            planned->role = last ? ROLE_LINT : named;
        else if (planned->role == ROLE_UNKNOWN || (planned->role == ROLE_BUILD && is_followed))
            planned->role = planned->role == ROLE_UNKNOWN && install_follows ? ROLE_FILES : ROLE_PREPARE;
        else if (planned->role == ROLE_INSTALL && strstr(planned->command->text, " --no-save "))
            planned->role = ROLE_PREPARE; /* npm's next install removes it */
        install_follows |= planned->role == ROLE_INSTALL;
        is_followed |= planned->role >= ROLE_LINT && !planned->command->may_fail;
    }
    /* A copy of what a build makes must follow the build. */
    bool has_prepared = false;
    for (guint i = 0; i < plan->commands->len; i++) {
        Planned *planned = plan->commands->pdata[i];
        if (planned->role == ROLE_FILES && has_prepared && !strstr(planned->command->text, ".env"))
            planned->role = ROLE_PREPARE;
        has_prepared |= planned->role == ROLE_PREPARE || planned->role >= ROLE_BUILD;
    }
}

static bool belong_together(const Planned *one, const Planned *other)
{
    return one->role == other->role && !one->doubt == !other->doubt &&
           g_str_equal(one->command->family, other->command->family) &&
           g_str_equal(one->command->folder, other->command->folder);
}

static gboolean is_same_run(const void *one, const void *other)
{
    const RecipeCommand *ours = ((const Planned *)one)->command, *theirs = ((const Planned *)other)->command;
    return g_str_equal(ours->script, theirs->script) && json_equal(ours->env, theirs->env);
}

static void add_candidates(GPtrArray *candidates, Plan *plan)
{
    guint start = candidates->len;
    for (guint i = 0; i < plan->commands->len; i++) {
        Planned *planned = plan->commands->pdata[i];
        if (planned->role < (plan->publishes ? ROLE_LINT : ROLE_BUILD))
            continue;
        if (planned->command->may_fail) {
            note_add(plan->notes, place_of(planned->command->origin), planned->command->text, "CI lets it fail", false);
            continue;
        }
        guint at = start;
        while (at < candidates->len && !belong_together(((Candidate *)candidates->pdata[at])->first, planned))
            at++;
        if (at == candidates->len)
            g_ptr_array_add(candidates, g_memdup2(&(Candidate){plan, planned, g_ptr_array_new()}, sizeof(Candidate)));
        GPtrArray *members = ((Candidate *)candidates->pdata[at])->members;
        if (!g_ptr_array_find_with_equal_func(members, planned, is_same_run, NULL))
            g_ptr_array_add(members, planned);
    }
}

/* Tests first. Of two jobs that may do the same, the one that needs least is tried first. */
static int rank_of(const Candidate *candidate)
{
    const GPtrArray *services = candidate->plan->services;
    int rank = 100 * (int)kind_of(candidate->first->role) + 50 * (candidate->first->doubt != NULL);
    for (guint i = 0; i < services->len; i++)
        rank += 1 + g_str_equal(((const RecipeService *)services->pdata[i])->kind, "mysql");
    return rank;
}

static int best_first(const void *one, const void *other)
{
    return rank_of(*(Candidate *const *)one) - rank_of(*(Candidate *const *)other);
}

static bool is_same_command(const RecipeCommand *ours, const RecipeCommand *theirs)
{
    return g_str_equal(ours->text, theirs->text) && g_str_equal(ours->folder, theirs->folder);
}

static bool is_same_project(const RecipeCommand *one, const RecipeCommand *other)
{
    return g_str_equal(one->folder, other->folder) &&
           (!*one->family || !*other->family || g_str_equal(one->family, other->family));
}

/* Whether it adds little to a check of the same project. A compiled language is built by its tests, and a further job
 * of Maven or Gradle runs the same tests in another way. So does CTest beside make. An unknown command may test
 * nothing. */
static bool adds_little(const Planned *planned, const RecipeCheck *check, const RecipeCommand *command)
{
    const char *family = planned->command->family;
    if (check->kind == kind_of(planned->role) && MATCHES(planned->doubt ?: "", REASON_SECRET "|" REASON_SERVER))
        return true;
    if (!is_same_project(command, planned->command))
        return false;
    if (planned->role == ROLE_BUILD && check->kind == CHECK_TEST)
        return !g_str_equal(family, "node");
    bool is_other_way = (g_str_equal(family, "java") && *command->family) ||
                        (g_str_equal(family, "c") && *command->text != *planned->command->text);
    return check->kind == kind_of(planned->role) && (planned->doubt || (planned->role == ROLE_TEST && is_other_way));
}

/* A check of the recipe that runs this command already or, unless `exactly`, one to which it adds little. */
static const RecipeCheck *find_cover(const Recipe *recipe, const Planned *planned, bool exactly)
{
    for (guint i = 0; i < recipe->checks->len; i++) {
        const RecipeCheck *check = recipe->checks->pdata[i];
        for (guint j = 0; j < check->commands->len; j++) {
            const RecipeCommand *command = check->commands->pdata[j];
            if (is_same_command(command, planned->command) ||
                (!exactly && !command->prepares && adds_little(planned, check, command)))
                return check;
        }
    }
    return NULL;
}

static const RecipeService *service_at(const Recipe *recipe, int port)
{
    for (guint i = 0; i < recipe->services->len; i++)
        if (((const RecipeService *)recipe->services->pdata[i])->port == port)
            return recipe->services->pdata[i];
    return NULL;
}

static bool has_clashing_service(const Recipe *recipe, const Plan *plan)
{
    for (guint i = 0; i < plan->services->len; i++) {
        const RecipeService *ours = plan->services->pdata[i], *theirs = service_at(recipe, ours->port);
        if (theirs && !(g_str_equal(ours->kind, theirs->kind) && g_str_equal(ours->user, theirs->user) &&
                        g_str_equal(ours->password, theirs->password) && g_str_equal(ours->database, theirs->database)))
            return true;
    }
    return false;
}

static gboolean is_same_package(const void *one, const void *other)
{
    return g_str_equal(((const RecipePackage *)one)->name, ((const RecipePackage *)other)->name);
}

static void take_wishes(Reader *reader, const Plan *plan, Rank rank)
{
    for (guint i = 0; i < plan->wishes->len; i++) {
        const RecipeTool *wish = plan->wishes->pdata[i];
        wish_add(reader->wishes, wish->tool, wish->range, rank, place_of(wish->origin));
    }
}

static void take_needs(Reader *reader, Plan *plan, Rank rank)
{
    Recipe *recipe = reader->recipe;
    take_wishes(reader, plan, rank);
    while (plan->services->len > 0) {
        RecipeService *service = g_ptr_array_steal_index(plan->services, 0);
        if (service_at(recipe, service->port))
            recipe_service_free(service);
        else
            g_ptr_array_add(recipe->services, service);
    }
    for (guint i = 0; i < plan->packages->len && recipe->packages->len < MAX_PACKAGES;)
        if (g_ptr_array_find_with_equal_func(recipe->packages, plan->packages->pdata[i], is_same_package, NULL))
            i++;
        else
            g_ptr_array_add(recipe->packages, g_ptr_array_steal_index(plan->packages, i));
}

/* Where an install replaces what the last one made, only the first job's is taken. */
static void add_setup(GPtrArray *setup, const Planned *planned, bool may_fail)
{
    const RecipeCommand *command = planned->command;
    bool replaces =
        planned->role == ROLE_INSTALL && MATCHES(command->family, "^(node|php|ruby)$") &&
        MATCHES(command->text, "^\\w+( (i|ci|install|update))?( -(?!C|-prefix|-dir|-cwd|-filter|-working)\\S+)*$");
    for (guint i = 0; i < setup->len; i++) {
        const RecipeCommand *old = setup->pdata[i];
        if (is_same_command(old, command) ||
            (replaces && g_str_equal(old->family, command->family) && is_same_project(old, command) &&
             !MATCHES(old->text, " (-C|--prefix|--dir|--cwd|--filter|--working)")))
            return;
    }
    if (setup->len >= MAX_SETUP)
        return;
    RecipeCommand *copy = recipe_command_copy(command);
    copy->may_fail |= may_fail;
    if (planned->role != ROLE_INSTALL)
        *copy->family = '\0';
    g_ptr_array_add(setup, copy);
}

static char *unique_name(const Recipe *recipe, const Candidate *candidate)
{
    const char *job = candidate->plan->name;
    const RecipeCommand *command = candidate->first->command;
    Role named = role_of_name(job), role = candidate->first->role;
    bool misleads = named >= ROLE_BUILD && named <= ROLE_TEST ? named != role : role != ROLE_TEST;
    const char *kind = check_kind_name(kind_of(role));
    const char *details[] = {misleads ? kind : "",
                             !g_str_equal(command->folder, ".") ? command->folder : command->family};
    for (guint attempt = 0;; attempt++) {
        const char *detail = attempt < G_N_ELEMENTS(details) ? details[attempt] : NULL;
        g_autofree char *name =
            !detail ? g_strdup_printf("%s%s%s %u", job, misleads ? ": " : "", misleads ? kind : "", attempt)
                    : g_strconcat(job, *detail ? ": " : "", detail, NULL);
        bool taken = false;
        for (guint i = 0; i < recipe->checks->len; i++)
            taken |= g_str_equal(((const RecipeCheck *)recipe->checks->pdata[i])->name, name);
        if (!taken)
            return g_steal_pointer(&name);
    }
}

static void take_settings(Recipe *recipe, json_t *env)
{
    const char *name;
    json_t *value;
    json_object_foreach (env, name, value)
        if (variable_is_setting(name) && !json_object_get(recipe->env, name))
            json_object_set(recipe->env, name, value);
}

static void add_check(Reader *reader, const Candidate *candidate, bool from_target)
{
    Recipe *recipe = reader->recipe;
    Plan *plan = candidate->plan;
    RecipeCheck *check = g_new(RecipeCheck, 1);
    *check = (RecipeCheck){unique_name(recipe, candidate), kind_of(candidate->first->role),
                           g_ptr_array_new_with_free_func(recipe_command_free), from_target, origin_of(plan->place)};
    /* A linter that cannot be installed must not cost the tests. */
    bool is_extra = check->kind != CHECK_TEST && recipe_has_check(recipe, CHECK_TEST);
    for (guint i = 0, left = candidate->members->len; left > 0; i++) {
        const Planned *planned = plan->commands->pdata[i];
        bool is_member = g_ptr_array_find(candidate->members, planned, NULL);
        left -= is_member;
        if (planned->role == ROLE_FILES || planned->role == ROLE_INSTALL)
            add_setup(recipe->setup, planned, is_extra);
        if (!is_member && planned->role != ROLE_PREPARE)
            continue;
        RecipeCommand *command = recipe_command_copy(planned->command);
        command->prepares = !is_member;
        g_ptr_array_add(check->commands, command);
    }
    g_ptr_array_add(recipe->checks, check);
    if (check->kind == CHECK_TEST)
        take_settings(recipe, candidate->first->command->env);
    take_needs(reader, plan, check->kind == CHECK_TEST ? RANK_TESTS : RANK_CHECKS);
}

static bool is_full(const Recipe *recipe)
{
    json_auto_t *json = recipe_to_json(recipe);
    return recipe->checks->len >= MAX_CHECKS || json_weight(json) > MAX_BYTES;
}

/* Returns whether it was taken. If not, its plan has a note. */
static bool consider(Reader *reader, Candidate *candidate, bool from_target, bool full)
{
    const Planned *first = candidate->first;
    const RecipeCheck *cover = NULL;
    for (guint i = candidate->members->len; i-- > 0;) {
        const RecipeCheck *found = find_cover(reader->recipe, candidate->members->pdata[i], false);
        if (found)
            g_ptr_array_remove_index(candidate->members, i);
        cover = found ?: cover;
    }
    g_autofree char *repeats = cover ? g_strdup_printf("it repeats %s", cover->name) : NULL;
    /* Only tests are worth a try when something that they may need is missing. */
    bool is_lost = first->doubt && first->role != ROLE_TEST && !strstr(first->doubt, "merged");
    const char *doubt = find_cover(reader->recipe, first, true) ? NULL : first->doubt;
    const char *reason = candidate->members->len == 0 || is_lost ? doubt ?: repeats
                         : has_clashing_service(reader->recipe, candidate->plan)
                             ? "its database differs from another job's on the same port"
                         : full ? "there are too many checks"
                                : NULL;
    if (reason)
        note_add(candidate->plan->notes, place_of(first->command->origin), first->command->text, reason,
                 reason != repeats && first->role != ROLE_BUILD && !MATCHES(reason, "merged|repeats|lets it fail"));
    else
        add_check(reader, candidate, from_target);
    return !reason;
}

static void take_notes(Reader *reader, const Plan *plan, bool is_of_ci)
{
    for (guint i = 0; i < plan->notes->len; i++) {
        const RecipeNote *note = plan->notes->pdata[i];
        g_autofree char *subject = g_strconcat(plan->name, ": ", note->subject, NULL);
        if (note->is_check && is_of_ci)
            note_add(reader->recipe->not_run, place_of(note->origin), subject, note->reason, true);
        else
            note_add(reader->recipe->notes, place_of(note->origin), note->subject, note->reason, false);
    }
}

static void name_as_not_run(Reader *reader, const Plan *plan)
{
    const RecipeNote *telling = NULL;
    for (guint i = 0; i < plan->notes->len; i++) {
        const RecipeNote *note = plan->notes->pdata[i];
        bool tells = plan->blocked ? g_str_has_suffix(plan->blocked, note->reason)
                                   : MATCHES(note->reason, "repeats|deploys|merged|fail|hooks|git's|Docker");
        if (telling ? note->is_check > telling->is_check : note->is_check || tells)
            telling = note;
    }
    Role named = role_of_name(plan->name);
    bool is_check = telling && (telling->is_check || (plan->blocked && named == ROLE_TEST));
    note_add(reader->recipe->not_run, telling ? place_of(telling->origin) : plan->place, plan->name,
             telling ? telling->reason : "it is no check of the code", is_check);
    /* The lock files' tests will run in its place, and need the same toolchains and databases. */
    if (is_check && !recipe_has_check(reader->recipe, CHECK_TEST))
        take_wishes(reader, plan, RANK_HINT);
}

void assemble_checks(Reader *reader, GPtrArray *plans, bool from_target)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    for (guint i = 0; i < plans->len; i++) {
        settle_roles(plans->pdata[i]);
        add_candidates(candidates, plans->pdata[i]);
    }
    g_ptr_array_sort(candidates, best_first);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    bool full = false;
    for (guint i = 0; i < candidates->len; i++)
        if (consider(reader, candidates->pdata[i], from_target, full)) {
            g_hash_table_add(taken, ((Candidate *)candidates->pdata[i])->plan);
            full = is_full(reader->recipe);
        }
    for (guint i = 0; i < plans->len; i++)
        if (g_hash_table_contains(taken, plans->pdata[i]) || from_target)
            take_notes(reader, plans->pdata[i], !from_target);
        else
            name_as_not_run(reader, plans->pdata[i]);
}

void assemble_setup(Reader *reader, Plan *plan, GPtrArray *commands, Rank rank)
{
    /* Beside CI's own set-up these are extras. */
    bool is_extra = recipe_has_check(reader->recipe, CHECK_TEST) && commands->len > 0;
    for (guint i = 0; i < plan->commands->len; i++) {
        const Planned *planned = plan->commands->pdata[i];
        if (planned->role < ROLE_LINT)
            add_setup(commands, planned, is_extra || planned->doubt);
    }
    take_needs(reader, plan, rank);
    take_notes(reader, plan, false);
}
