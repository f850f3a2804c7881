#include "declared/choice.h"

#include "base/versions.h"
#include "declared/matrix.h"

enum { MAX_PLANS = 200, MAX_TRIED = 24, MAX_PARTS = 16 };

const char *choice_reason_in_name(const char *name)
{
    bool checks = MENTIONS(name, "test|lint|" WORD("ci|checks?"));
    if (MENTIONS(name,
                 "bench|codspeed|fuzz|codeql|scorecard|mutation|mutants|lighthouse|" WORD("perf|performance|size")))
        return "it measures or scans, and is no test";
    if (MENTIONS(
            name,
            WORD("msrv|nightly|miri|min(imal|imum)?[ _-](versions?|deps|dependencies)|minimal|lowest|oldest|canary|"
                 "beta|pypy|jruby|wasm\\w*|cross|android|ios|\\w+bsd|arm\\w*|aarch64|i686|32.?bit|no.std|[amt]san|"
                 "sanitizers?|valgrind|downstream|upstream|external|ecosystem|alpine|musl|loom|panic|native.image|"
                 "reproduc\\w+|semver")))
        return "it repeats checks on other versions or platforms";
    if (!checks &&
        MENTIONS(name, WORD("docs?|documentation|website|pages|storybook|changelog|autofix|dependabot|label\\w*")))
        return "it is no check of the code";
    return NULL;
}

bool choice_is_side_line(const char *name)
{
    return MENTIONS(name, WORD("e2e|end.to.end|browsers?|playwright|cypress|coverage|codecov|smoke"));
}

void choice_group(Reader *reader, json_t *groups, json_t *entry)
{
    g_autofree char *part = matrix_part(entry);
    if (!reader_spend(reader, 1000 + 4 * json_weight(entry)))
        return;
    if (!json_object_get(groups, part) && json_object_size(groups) < MAX_PARTS)
        json_object_set_new(groups, part, json_array());
    json_array_append(json_object_get(groups, part), entry);
}

char *choice_name(const char *job, const char *part, const json_t *groups)
{
    return *part && json_object_size(groups) > 1 ? g_strdup_printf("%s (%s)", job, part) : g_strdup(job);
}

static const Wish *version_wish(const Plan *plan, const char *tool)
{
    for (guint i = 0; i < plan->wishes->len; i++) {
        const Wish *wish = plan->wishes->pdata[i];
        if (g_str_equal(wish->tool.tool, tool) && !g_str_equal(wish->tool.range, "*"))
            return wish;
    }
    return NULL;
}

/* Lower is better. A version must fit the repository's pins. Debian's own needs no download; else the newest wins. */
static int version_cost(const Reader *reader, const RecipeTool *wish)
{
    static const char *const usual[][2] = {
        {"node", "20"}, {"python", "3.11"}, {"php", "8.2"}, {"ruby", "3.3"}, {"java", "17"}};
    int cost = 0;
    for (guint i = 0; i < reader->wishes->len; i++) {
        const Wish *pin = reader->wishes->pdata[i];
        if (g_str_equal(pin->tool.tool, wish->tool) && !version_ranges_overlap(pin->tool.range, wish->range))
            cost = 1000;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (g_str_equal(usual[i][0], wish->tool) && !version_ranges_overlap(usual[i][1], wish->range))
            cost++;
    return cost;
}

static int cost_of(const Plan *plan, json_t *entry)
{
    int cost = 100 * matrix_oddness(entry) + 5000 * plan->has_odd_tool + 150 * (plan->doubt != NULL) +
               10 * (int)plan->notes->len;
    bool has[ROLE_TEST + 1] = {0};
    for (guint i = 0; i < plan->commands->len; i++)
        has[((const Planned *)plan->commands->pdata[i])->role] = true;
    cost += 3000 * !has[ROLE_TEST] + 30 * !has[ROLE_LINT] + 30 * !has[ROLE_TYPES];
    for (guint i = 0; i < plan->wishes->len; i++)
        cost += g_str_equal(((const Wish *)plan->wishes->pdata[i])->tool.range, "*")
                    ? 0
                    : version_cost(plan->reader, plan->wishes->pdata[i]);
    return cost;
}

static bool is_newer(const Plan *plan, const Plan *other)
{
    for (guint i = 0; i < plan->wishes->len; i++) {
        const char *tool = ((const Wish *)plan->wishes->pdata[i])->tool.tool;
        const Wish *ours = version_wish(plan, tool), *theirs = version_wish(other, tool);
        /* An open range is the newest of all. */
        bool open = !ours || !g_ascii_isdigit(*ours->tool.range),
             other_open = !theirs || !g_ascii_isdigit(*theirs->tool.range);
        int order = open || other_open ? open - other_open : version_compare(ours->tool.range, theirs->tool.range);
        if (order)
            return order > 0;
    }
    return false;
}

static bool does_the_same(const Plan *plan, const Plan *other)
{
    bool same = plan->commands->len == other->commands->len && !other->has_odd_tool;
    for (guint i = 0; same && i < plan->commands->len; i++) {
        const RecipeCommand *ours = ((const Planned *)plan->commands->pdata[i])->command;
        const RecipeCommand *theirs = ((const Planned *)other->commands->pdata[i])->command;
        same = g_str_equal(ours->script, theirs->script) && json_equal(ours->env, theirs->env);
    }
    return same;
}

/* Where entries differ only in a toolchain's version, any of those versions will do. */
static void widen_wishes(Plan *best, const Plan *other)
{
    for (guint i = 0; i < best->wishes->len; i++) {
        RecipeTool *wish = best->wishes->pdata[i];
        const Wish *also = version_wish(other, wish->tool);
        if (!also || (void *)version_wish(best, wish->tool) != wish ||
            version_ranges_overlap(wish->range, also->tool.range) ||
            !MATCHES(wish->tool, "^(node|python|php|ruby|java|go)$"))
            continue;
        g_autofree char *old = wish->range;
        wish->range = g_strconcat(old, " || ", also->tool.range, NULL);
    }
}

/* Plans the entries, and keeps the one that suits this machine best. */
static Plan *plan_best(const Choice *choice, const char *name, const GPtrArray *entries)
{
    g_autoptr(GPtrArray) tried = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    guint best = 0;
    int lowest = G_MAXINT;
    for (guint i = 0; i < MIN(entries->len, MAX_TRIED); i++) {
        Plan *plan = plan_new(choice->reader, name, choice->place);
        g_ptr_array_add(tried, plan);
        choice->plan(plan, entries->pdata[i], choice->data);
        int cost = cost_of(plan, entries->pdata[i]);
        if (cost < lowest || (cost == lowest && is_newer(plan, tried->pdata[best]))) {
            best = i;
            lowest = cost;
        }
    }
    Plan *plan = g_ptr_array_steal_index(tried, best);
    for (guint i = 0; i < tried->len; i++)
        if (does_the_same(plan, tried->pdata[i]))
            widen_wishes(plan, tried->pdata[i]);
    return plan;
}

static int plainest_first(const void *one, const void *other)
{
    return matrix_oddness(*(json_t *const *)one) - matrix_oddness(*(json_t *const *)other);
}

GPtrArray *choice_sort(const json_t *group)
{
    GPtrArray *entries = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(group); i++)
        g_ptr_array_add(entries, json_array_get(group, i));
    g_ptr_array_sort(entries, plainest_first);
    return entries;
}

const char *choice_add(const Choice *choice, const char *name, const json_t *group)
{
    if (choice->plans->len >= MAX_PLANS)
        return "there are too many jobs";
    g_autoptr(GPtrArray) entries = choice_sort(group);
    g_autoptr(Plan) plan = plan_best(choice, name, entries);
    if (plan->has_odd_tool)
        return "it needs a version of a toolchain that is not a usual release";
    if (choice->must_not_publish && plan->publishes)
        return REASON_PUBLISH;
    for (guint i = 0; choice->doubt && i < plan->commands->len; i++) {
        Planned *planned = plan->commands->pdata[i];
        planned->doubt = planned->doubt ?: g_strdup(choice->doubt);
    }
    g_ptr_array_add(choice->plans, g_steal_pointer(&plan));
    return NULL;
}
