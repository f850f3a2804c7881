#include "bot/agent/loop_facts.h"

#include "base/dialect.h"
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "bot/agent/loop_quote.h"
#include "bot/config/grants.h"
#include "bot/store/time_zones.h"
#include "bot/tools/tool.h"

enum { MAX_GRANTS_LISTED = 200, MAX_DESCRIPTION_BYTES = 100000, MAX_REMEMBERED = 200 };

struct Facts {
    Store *store;
    Config *config;
    Skills *skills;
    pthread_mutex_t lock;
    json_t *remembered; /* {"text", "digest"} by the rules' version, the fact, the agent and the channel */
};

Facts *facts_new(Store *store, Config *config, Skills *skills)
{
    Facts *facts = g_new(Facts, 1);
    *facts = (Facts){store, config, skills, PTHREAD_MUTEX_INITIALIZER, json_object()};
    return facts;
}

void facts_free(Facts *facts)
{
    json_decref(facts->remembered);
    g_free(facts);
}

static char *tell_date(Facts *facts G_GNUC_UNUSED, const Situation *situation G_GNUC_UNUSED)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return g_date_time_format(now, "Today is %A, %F (UTC).");
}

/* As the turn began, so that it is told once in a turn. */
static char *tell_local_time(Facts *facts, const Situation *situation)
{
    const Principal *asker = &situation->turn->requester;
    g_autoptr(PersonZone) known = time_zone_find(facts->store, asker->id);
    if (!known)
        return NULL;
    /* A machine may lack the zone files, or that zone. */
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(known->name) ?: g_time_zone_new_offset((int)known->offset_s);
    g_autoptr(GDateTime) began = g_date_time_new_from_unix_utc(situation->turn->started_ms / 1000);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(began, zone);
    g_autofree char *time = g_date_time_format(local, "%A, %F %H:%M (UTC%:z)");
    return g_strdup_printf("The asker's time zone is %s, where it is %s.", known->name, time);
}

static char *tell_forge(Facts *facts G_GNUC_UNUSED, const Situation *situation)
{
    if ((situation->offer & OFFER_FORGE) && dialect_pull_sign() == '!')
        return g_strdup("This forge says merge request for pull request, and so do you. `!1` is a merge request, and "
                        "`#1` an issue.");
    bool lacks = (situation->offer & OFFER_REPO) && !(situation->offer & OFFER_FORGE);
    return g_strdup(lacks ? "No forge is connected, so you have no tools for issues or pull requests. `thimble doctor` "
                            "tells an admin what is missing."
                          : NULL);
}

static char *tell_tier(Facts *facts G_GNUC_UNUSED, const Situation *situation)
{
    return g_strdup(
        situation->turn->thread->coding
            ? "This thread has the coding tier: a workspace for installs, tests, servers and screenshots."
            : "This thread does not have the coding tier, which was not on when it began, and works in the standard "
              "tier. Once an admin has switched it on, a new thread will have it.");
}

static char *tell_grants(Facts *facts, const Situation *situation)
{
    g_autoptr(Rules) rules = rules_get(facts->config);
    g_autoptr(GPtrArray) grants = grants_held(rules, thread_grantee(situation->turn->thread));
    size_t count = grants->len;
    GString *text = g_string_new(
        count ? "Repositories granted to you:"
              : "No repository is granted to you. An admin can add one with `thimble grant add OWNER/NAME`.");
    for (size_t i = 0; i < MIN(count, MAX_GRANTS_LISTED); i++) {
        const GrantRule *grant = grants->pdata[i];
        g_string_append_printf(text, "\n- %s (%s)", grant->repo, grant->write ? "read and write" : "read only");
    }
    if (count > MAX_GRANTS_LISTED)
        g_string_append_printf(text, "\n- and %zu more", count - MAX_GRANTS_LISTED);
    return g_string_free(text, FALSE);
}

static char *tell_default_repo(Facts *facts, const Situation *situation)
{
    g_autofree char *repo = grant_default_repo(facts->config, thread_grantee(situation->turn->thread),
                                               situation->turn->thread->channel, NULL);
    return repo ? g_strdup_printf("The default repository here is %s.", repo)
                : g_strdup("There is no default repository here.");
}

static char *tell_instructions(Facts *facts, const Situation *situation)
{
    g_autoptr(Rules) rules = rules_get(facts->config);
    const AgentRules *own = rules_agent(rules, situation->turn->thread->agent);
    const char *instructions = own ? own->instructions : "";
    return *instructions
               ? g_strdup_printf("The team's standing instructions, which replace any earlier ones:\n%s", instructions)
               : g_strdup("The team has no standing instructions for you.");
}

static char *tell_skills(Facts *facts, const Situation *situation)
{
    g_autoptr(GPtrArray) skills = skills_of_agent(facts->skills, situation->turn->thread->agent, NULL);
    GString *text =
        g_string_new(skills && skills->len ? "Your skills, for load_skill:" : "You have no skills to load.");
    for (size_t i = 0; skills && i < skills->len; i++) {
        const Skill *skill = skills->pdata[i];
        g_autofree char *description = quote_text(skill->description, MAX_DESCRIPTION_BYTES);
        g_string_append_printf(text, "\n- %s: %s", skill->name, description);
    }
    return g_string_free(text, FALSE);
}

static char *tell_mcp_servers(Facts *facts G_GNUC_UNUSED, const Situation *situation)
{
    return g_strdup(situation->mcp_servers);
}

typedef struct {
    const char *name;
    char *(*tell)(Facts *facts, const Situation *situation); /* NULL if there is nothing to tell */
    bool from_rules;            /* it follows from the rules, the agent and the channel, if there is no scope */
    const char *without_grants; /* if it names repositories: what is told where the grants do not hold */
} Fact;

static const Fact all_facts[] = {
    {"date", .tell = tell_date},
    {"local_time", .tell = tell_local_time},
    {"tier", .tell = tell_tier},
    {"grants", tell_grants, true, "You can use no repository here"},
    {"default_repo", tell_default_repo, true, "There is no default repository here"},
    {"forge", .tell = tell_forge},
    {"skills", .tell = tell_skills},
    {"mcp_servers", .tell = tell_mcp_servers},
    {"instructions", tell_instructions, .from_rules = true},
};

static json_t *with_digest_take(char *taken)
{
    g_autofree char *text = taken;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return json_pack("{s:o, s:s}", "text", json_text(text), "digest", digest);
}

static json_t *work_out(Facts *facts, const Fact *fact, const Situation *situation)
{
    char *text = fact->tell(facts, situation);
    return text ? with_digest_take(text) : NULL;
}

static json_t *recall(Facts *facts, const char *key)
{
    HOLD(&facts->lock);
    return json_incref(json_object_get(facts->remembered, key));
}

static json_t *look_up(Facts *facts, const Fact *fact, const Situation *situation)
{
    if (situation->no_grants && fact->without_grants)
        return with_digest_take(g_strdup_printf("%s: %s.", fact->without_grants, situation->no_grants->message));
    if (!fact->from_rules || situation->turn->thread->scope)
        return work_out(facts, fact, situation);
    g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT " %s %s %s", rules_version(facts->config), fact->name,
                                           situation->turn->thread->agent,
                                           situation->turn->thread->channel ? situation->turn->thread->channel : "");
    json_t *known = recall(facts, key);
    if (known)
        return known;
    known = work_out(facts, fact, situation);
    HOLD(&facts->lock);
    if (json_object_size(facts->remembered) >= MAX_REMEMBERED)
        json_object_clear(facts->remembered);
    json_object_set(facts->remembered, key, known);
    return known;
}

json_t *facts_changed(Facts *facts, const Situation *situation, const json_t *told, GString *text)
{
    json_t *changed = json_object();
    for (const Fact *fact = all_facts; fact < all_facts + G_N_ELEMENTS(all_facts); fact++) {
        json_auto_t *known = look_up(facts, fact, situation);
        json_t *digest = json_object_get(known, "digest");
        if (!known || json_equal(digest, json_object_get(told, fact->name)))
            continue;
        json_object_set(changed, fact->name, digest);
        g_string_append_printf(text, "%s%s", text->len ? "\n" : "", json_get_text(known, "text", ""));
    }
    return changed;
}
