/* What the model is told: people's messages with their files, and facts that change. */
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/agent/loop_quote.h"
#include "bot/agent/loop_steps.h"
#include "bot/agent/model/attachments.h"
#include "bot/agent/model/pictures.h"
#include "bot/agent/state.h"
#include "bot/config/config.h"
#include "bot/config/grants.h"
#include "bot/skills/skills.h"
#include "bot/store/files.h"

enum { MAX_MESSAGE_BYTES = 100000, MAX_CONTEXT_BYTES = 40000, MAX_GRANTS_LISTED = 200 };

void loop_add_pictures(Agent *agent, Turn *turn, const json_t *files, json_t *images, GString *text)
{
    size_t index = 0;
    json_t *file = NULL;
    json_array_foreach (files, index, file) {
        g_autofree char *remark =
            picture_is_supported(file) ? picture_add(agent->store, file, images, turn->wait) : NULL;
        g_autofree char *safe = remark ? quote_text(remark, MAX_MESSAGE_BYTES) : NULL; /* it names the file */
        if (safe)
            g_string_append_printf(text, "\n[%s]", safe);
    }
}

static void write_earlier(GString *text, const GString *lines, size_t limit)
{
    g_autofree char *safe = quote_text(lines->str, limit);
    if (*safe)
        g_string_append_printf(text, "<earlier_messages>\n%s</earlier_messages>\n", safe);
}

static void write_context(GString *text, const json_t *context)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(context); i++)
        quote_said(lines, json_array_get(context, i));
    write_earlier(text, lines, MAX_CONTEXT_BYTES);
}

/* Only this turn's own messages are requests. A note repeats what commands printed, so it does not speak with
 * Thimble's voice either. */
static void write_message(GString *text, const json_t *message)
{
    if (json_get_int(message, "is_request", 0)) {
        g_autofree char *author = quote_author(message);
        g_autofree char *said = quote_text(json_get_text(message, "text", ""), MAX_MESSAGE_BYTES);
        g_string_append_printf(text, "<message from=\"%s\">\n%s\n</message>", author, said);
        return;
    }
    g_autoptr(GString) lines = g_string_new(NULL);
    quote_said(lines, message);
    if (g_str_equal(json_get_text(message, "kind", ""), "words"))
        g_string_append(lines, "[That was stopped or refused before any work on it began.]\n");
    write_earlier(text, lines, MAX_MESSAGE_BYTES);
}

static void write_preview(GString *text, Agent *agent, const json_t *file)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = files_read(agent->store, json_get_text(file, "id", ""), &error);
    if (!content) {
        g_string_append_printf(text, "It cannot be read: %s\n", error->message);
        return;
    }
    AttachmentPreview preview = attachment_preview(content);
    g_autofree char *lines = preview.first_lines;
    g_string_append_printf(text, "Encoding: %s\n", preview.encoding);
    g_autofree char *safe = lines ? quote_text(lines, MAX_MESSAGE_BYTES) : NULL;
    if (!text_is_empty(safe))
        g_string_append_printf(text, "First lines:\n%s\n", safe);
}

static void write_attachment(GString *text, Agent *agent, const json_t *file)
{
    g_autofree char *name = quote_text(json_get_text(file, "name", ""), MAX_MESSAGE_BYTES);
    g_autofree char *size = text_size((uint64_t)json_get_int(file, "size", 0));
    g_string_append_printf(text, "\n<attachment>\nName: %s\nPath: /workspace/attachments/%s\nSize: %s\n", name, name,
                           size);
    if (!picture_is_supported(file))
        write_preview(text, agent, file);
    g_string_append(text, "</attachment>");
}

static json_t *item_of(Agent *agent, Turn *turn, const json_t *message)
{
    g_autoptr(GString) text = g_string_new(NULL);
    write_context(text, json_object_get(message, "context"));
    write_message(text, message);
    const json_t *files = json_object_get(message, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        write_attachment(text, agent, json_array_get(files, i));
    json_t *images = json_array();
    loop_add_pictures(agent, turn, files, images, text);
    return json_pack("{s:s, s:o, s:o}", "role", "user", "text", json_text(text->str), "images", images);
}

/* Apart from taking the input, because scaling pictures is too slow for a transaction. */
static bool make_items(Agent *agent, Transcript *transcript, GError **error)
{
    Turn *turn = transcript->turn;
    if (!transcript->input)
        return true;
    json_auto_t *items = json_array();
    for (size_t i = 0; i < json_array_size(transcript->input); i++)
        json_array_append_new(items, item_of(agent, turn, json_array_get(transcript->input, i)));
    if (turn_is_suspended(turn))
        return fail(error, ERROR_INTERRUPTED, "the service is going down");
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    for (size_t i = 0; transaction && i < json_array_size(items); i++)
        if (!transcript_add_take(agent, transcript, json_incref(json_array_get(items, i)), error))
            return false;
    return transaction && store_commit(transaction, error);
}

static bool take_input(Agent *agent, Transcript *transcript, GError **error)
{
    /* A restore fetches from Slack all that was sent during its drain, so none of that may be acted on now. */
    bool steerable = !agent_is_draining(agent);
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    json_auto_t *messages =
        transaction ? turn_take_input(agent->store, agent->config, transcript->turn, steerable, error) : NULL;
    if (!messages)
        return false;
    if (json_array_size(messages) > 0 &&
        !transcript_add_take(agent, transcript, json_pack("{s:s, s:O}", "role", "input", "messages", messages), error))
        return false;
    return store_commit(transaction, error);
}

bool loop_add_input(Agent *agent, Transcript *transcript, GError **error)
{
    return make_items(agent, transcript, error) && loop_add_facts(agent, transcript, error) &&
           take_input(agent, transcript, error) && make_items(agent, transcript, error);
}

static char *tell_date(Agent *agent G_GNUC_UNUSED, const Turn *turn G_GNUC_UNUSED)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    return g_date_time_format(now, "Today is %A, %F (UTC).");
}

static char *tell_tier(Agent *agent G_GNUC_UNUSED, const Turn *turn)
{
    return g_strdup(
        turn->thread->coding
            ? "This thread has the coding tier: a workspace for installs, tests, servers and screenshots."
            : "This thread does not have the coding tier, which was not on when it began, and works in the standard "
              "tier. Once an admin has switched it on, a new thread will have it.");
}

static char *tell_grants(Agent *agent, const Turn *turn)
{
    g_autoptr(Rules) rules = rules_get(agent->config);
    const GPtrArray *grants = rules_grants_of(rules, turn->thread->agent);
    size_t count = grants->len;
    GString *text = g_string_new(count ? "Repositories granted to you:" : "No repository is granted to you.");
    for (size_t i = 0; i < MIN(count, MAX_GRANTS_LISTED); i++) {
        const GrantRule *grant = grants->pdata[i];
        g_string_append_printf(text, "\n- %s (%s)", grant->repo, grant->write ? "read and write" : "read only");
    }
    if (count > MAX_GRANTS_LISTED)
        g_string_append_printf(text, "\n- and %zu more", count - MAX_GRANTS_LISTED);
    return g_string_free(text, FALSE);
}

static char *tell_default_repo(Agent *agent, const Turn *turn)
{
    g_autofree char *repo = grant_default_repo(agent->config, turn->thread->agent, turn->thread->channel, NULL);
    return repo ? g_strdup_printf("The default repository here is %s.", repo)
                : g_strdup("There is no default repository here.");
}

static char *tell_instructions(Agent *agent, const Turn *turn)
{
    g_autoptr(Rules) rules = rules_get(agent->config);

    const AgentRules *own = rules_agent(rules, turn->thread->agent);
    const char *instructions = own ? own->instructions : "";
    return *instructions
               ? g_strdup_printf("The team's standing instructions, which replace any earlier ones:\n%s", instructions)
               : g_strdup("The team has no standing instructions for you.");
}

static char *tell_skills(Agent *agent, const Turn *turn)
{
    json_auto_t *skills = skills_of_agent(agent->skills, turn->thread->agent, NULL);
    GString *text =
        g_string_new(json_array_size(skills) ? "Your skills, for load_skill:" : "You have no skills to load.");
    for (size_t i = 0; i < json_array_size(skills); i++) {
        const json_t *skill = json_array_get(skills, i);
        g_autofree char *description = quote_text(json_get_text(skill, "description", ""), MAX_MESSAGE_BYTES);
        g_string_append_printf(text, "\n- %s: %s", json_get_text(skill, "name", ""), description);
    }
    return g_string_free(text, FALSE);
}

static const struct {
    const char *name;
    char *(*tell)(Agent *agent, const Turn *turn);
} facts[] = {
    {"date", tell_date},     {"tier", tell_tier},
    {"grants", tell_grants}, {"default_repo", tell_default_repo},
    {"skills", tell_skills}, {"instructions", tell_instructions},
};

/* Facts are appended, never put in the system prompt: changing that would void the cache and the model's reasoning. */
bool loop_add_facts(Agent *agent, Transcript *transcript, GError **error)
{
    json_auto_t *changed = json_object();
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        g_autofree char *fact = facts[i].tell(agent, transcript->turn);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, fact, -1);
        if (g_str_equal(digest, json_get_text(transcript->facts, facts[i].name, "")))
            continue;
        json_object_set_new(changed, facts[i].name, json_string(digest));
        g_string_append_printf(text, "%s%s", text->len ? "\n" : "", fact);
    }
    if (text->len == 0)
        return true;
    json_t *note = transcript_note(text->str);
    json_object_set(note, "facts", changed);
    return transcript_add_take(agent, transcript, note, error);
}
