#include "bot/agent/instant.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/agent/go_on.h"
#include "bot/agent/state.h"
#include "bot/config/edits.h"
#include "bot/config/sign_in.h"
#include "bot/conversation/posts.h"
#include "bot/conversation/proposals.h"
#include "bot/policy/authorize.h"
#include "bot/review/proofs/proposed_recipe.h"
#include "bot/skills/skills.h"
#include "bot/store/checkouts.h"
#include "bot/store/history.h"
#include "bot/store/usage.h"
#include "bot/workspaces/guest.h"

enum { LIST_TIMEOUT_S = 2 };

bool instant_handle(Agent *agent, const Thread *thread, const Message *message, GError **error)
{
    const DirectCommand *command = NULL;
    g_autofree char *argument = NULL;
    command_parse(message->text, &command, &argument);
    Instant instant = {agent, thread, message, argument};
    g_autoptr(GError) refusal = NULL;
    g_autofree char *answer = command && command->answer ? command->answer(&instant, &refusal) : g_strdup("");
    g_autofree char *key = g_strdup_printf("message-%" PRId64 "-%s", message->id, refusal ? "refusal" : "answer");

    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    if (!transaction)
        return false;
    history_record(agent->store, &(HistoryEntry){.thread = thread->id,
                                                 .actor = message->person,
                                                 .action = command ? command->name : "unknown_command",
                                                 .subject = argument,
                                                 .refusal = refusal});
    bool posted = refusal ? proposal_row_release(agent->store, thread->id, message->id, error) &&
                                post_refusal(agent->conversations, thread, key, refusal, error)
                          : text_is_empty(answer) ||
                                post_add(agent->conversations, thread, &(Post){.key = key, .text = answer}, error);
    return posted && message_mark_read(agent->store, message->id, 0, error) && store_commit(transaction, error);
}

static void append_repo(GString *text, const CheckoutSummary *repo)
{
    g_string_append_printf(text, "\n- %s: `%s`, ", repo->repo, repo->branch);
    if (repo->pushed)
        g_string_append_printf(text, "pushed at `%.10s`", repo->pushed);
    else
        g_string_append(text, "not pushed");
    if (repo->pull_url)
        g_string_append_printf(text, ", %s", repo->pull_url);
}

char *instant_describe_pushed(Agent *agent, const Thread *thread)
{
    g_autoptr(GPtrArray) repos = checkout_summaries(agent->store, &thread->workspace, NULL);
    if (!repos)
        return g_strdup("Thimble could not read what has been pushed.");
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < repos->len; i++)
        if (((const CheckoutSummary *)repos->pdata[i])->pushed)
            append_repo(list, repos->pdata[i]);
    return list->len ? g_strconcat("Already pushed:", list->str, NULL) : g_strdup("Nothing has been pushed.");
}

bool instant_has_jobs(Agent *agent, const Thread *thread)
{
    g_auto(GStrv) processes =
        guest_processes(agent->workspaces, &thread->workspace, wait_seconds(LIST_TIMEOUT_S, NULL), NULL);
    return processes && *processes;
}

static bool has_request(const GPtrArray *messages)
{
    for (guint i = 0; i < messages->len; i++)
        if (((const Message *)messages->pdata[i])->kind != MESSAGE_INSTANT)
            return true;
    return false;
}

/* If the store cannot say, the workspace is left alone. */
static bool has_open_turn(void *data, const WorkspaceRef *workspace)
{
    Agent *agent = data;
    g_autoptr(TurnRow) open = NULL;
    return !turn_find_open(agent->store, workspace->thread, &open, NULL) || open;
}

/* With no turn to stop, what is meant is what earlier ones left running. */
static const char *stop_jobs(const Instant *instant, GError **error)
{
    Agent *agent = instant->agent;
    g_autoptr(TurnRow) open = NULL;
    if (!turn_find_open(agent->store, instant->thread->id, &open, error))
        return NULL;
    if (open)
        return "Only work that was asked for after this is running.";
    if (!instant_has_jobs(agent, instant->thread))
        return "Nothing is running.";
    g_autoptr(GPtrArray) later =
        messages_sent_after(agent->store, instant->thread->id, instant->message->sent_us, error);
    if (!later)
        return NULL;
    if (has_request(later) ||
        !workspace_sleep_unused(agent->workspaces, &instant->thread->workspace, has_open_turn, agent))
        return "More was asked for after this, so the background jobs go on. Say `stop` again to end them.";
    return "Ended the background jobs; the workspace's files are kept.";
}

char *instant_stop(const Instant *instant, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_STOPPED, "someone in the thread said stop");
    Stopped stopped = {0};
    if (!agent_stop(instant->agent, instant->thread->id, instant->message->id, reason, &stopped, error))
        return NULL;
    g_autofree char *dropped = stopped.messages == 0
                                   ? g_strdup("")
                                   : g_strdup_printf("Dropped %" PRId64 " waiting %s.", stopped.messages,
                                                     stopped.messages == 1 ? "message" : "messages");
    /* A running turn says that it has stopped once its processes are gone and any push has settled. So has
     * each receipt. */
    if (stopped.turn || stopped.receipts > 0)
        return g_steal_pointer(&dropped);
    const char *jobs = stop_jobs(instant, error);
    g_autofree char *pushed = instant_describe_pushed(instant->agent, instant->thread);
    return jobs ? g_strchug(g_strjoin(" ", dropped, jobs, pushed, NULL)) : NULL;
}

static void append_activity(GString *text, const Instant *instant)
{
    json_auto_t *progress = conversation_progress(instant->agent->conversations, instant->thread->id);
    if (!json_is_object(progress)) {
        g_string_append(text, agent_is_busy(instant->agent, instant->thread->id) ? "**Starting**" : "**Idle**");
        return;
    }
    g_autofree char *elapsed = text_duration((now_ms() - json_get_int(progress, "started_ms", 0)) / 1000);
    g_string_append_printf(text, "**%s** (%s so far)", json_get_text(progress, "step", ""), elapsed);
    const char *detail = json_get_text(progress, "detail", NULL);
    g_autofree char *block = detail ? text_code_block(detail) : NULL;
    if (block)
        g_string_append_printf(text, "\n%s", block);
}

char *instant_status(const Instant *instant, GError **error)
{
    Agent *agent = instant->agent;
    Usage usage;
    g_autoptr(GPtrArray) repos = checkout_summaries(agent->store, &instant->thread->workspace, error);
    int64_t waiting = 0;
    if (!repos || !messages_count_awaiting_turn(agent->store, instant->thread->id, &waiting, error) ||
        !usage_total(agent->store, instant->thread->id, 0, &usage, error))
        return NULL;
    g_autoptr(WorkspaceStatus) workspace = workspace_status(agent->workspaces, &instant->thread->workspace, error);
    if (!workspace)
        return NULL;
    g_autofree char *code_time = text_duration(usage.code_ms / 1000);

    GString *text = g_string_new(NULL);
    append_activity(text, instant);
    if (waiting > 0)
        g_string_append_printf(text, "\n- Messages waiting: %" PRId64, waiting);
    g_string_append_printf(text, "\n- Workspace: %s", workspace->state);
    if (workspace->host)
        g_string_append_printf(text, ", on the host `%s`", workspace->host);
    if (workspace->place)
        g_string_append_printf(text, ", number %u in line", workspace->place);
    for (guint i = 0; i < repos->len; i++)
        append_repo(text, repos->pdata[i]);
    g_string_append_printf(text, "\n- Thread %" PRId64 " has used $%.2f of model time and %s of running code",
                           instant->thread->id, (double)usage.cost_micros / 1e6, code_time);
    return g_string_free(text, FALSE);
}

char *instant_help(const Instant *instant G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return commands_help();
}

char *instant_login(const Instant *instant, GError **error)
{
    const Thread *thread = instant->thread;
    if (!thread_is_direct(thread))
        return or_null(fail(error, ERROR_PERMISSION_DENIED,
                            "a sign-in link is sent in a direct message only" NEXT_STEP
                            "Send me `login` in a direct message, or run `thimble login` on the machine."));
    g_autofree char *link = sign_in_link_start(instant->agent->config, instant->agent->page_url);
    g_autofree char *key = g_strdup_printf(POST_PRIVATE "%" PRId64, instant->message->id);
    g_autofree char *text =
        g_strdup_printf("This link signs you in once, within %d minutes: %s", SIGN_IN_LINK_MINUTES, link);
    return post_add(instant->agent->conversations, thread, &(Post){.key = key, .text = text}, error) ? g_strdup("")
                                                                                                     : NULL;
}

static bool allow_each(json_t *rules, const void *hosts, GError **error)
{
    for (const char *const *host = hosts; *host; host++) {
        json_auto_t *args = json_pack("{s:o}", "host", json_text(*host));
        if (!edit_allow_downloads(rules, args, error))
            return false;
    }
    return true;
}

char *instant_allow(const Instant *instant, GError **error)
{
    g_auto(GStrv) hosts = g_regex_split_simple("[\\s,]+", instant->argument, 0, 0);
    g_autofree char *names = g_strjoinv("`, `", hosts), *line = text_one_line(instant->argument, 300);
    g_autofree char *summary = g_strconcat("network.allow ", line, NULL);
    if (!rules_change(instant->agent->config, instant->message->person, summary, allow_each, hosts, error))
        return NULL;
    return g_strdup_printf("Every workspace may now reach `%s`, for downloads. Ask me to try again.", names);
}

char *instant_channel(const Instant *instant, GError **error)
{
    const Thread *thread = instant->thread;
    if (!thread->channel || thread_is_direct(thread) || *instant->argument)
        return or_null(fail(error, ERROR_INVALID,
                            "!channel names the Slack channel in which it is said" NEXT_STEP
                            "Say it there with nothing after it, or use `thimble agent set NAME --channels IDS`."));
    json_auto_t *args = json_pack("{s:s, s:s, s:s}", "agent", thread->agent, "channel", thread->channel, "state", "on");
    g_autofree char *summary = g_strdup_printf("agent.set %s: name the channel %s", thread->agent, thread->channel);
    if (!rules_change(instant->agent->config, instant->message->person, summary, edit_agent_channel, args, error))
        return NULL;
    return g_strdup_printf(
        "This channel is now named for the agent %s, so I may use its repositories here. Ask me to try again.",
        thread->agent);
}

char *instant_recipe(const Instant *instant, GError **error)
{
    g_autofree char *repo =
        recipe_save_proposed(instant->agent->repos, instant->thread, instant->message, instant->argument, error);
    return repo ? g_strdup_printf("Saved. Every thread and receipt of %s now uses these commands.", repo) : NULL;
}

char *instant_decline(const Instant *instant, GError **error)
{
    Agent *agent = instant->agent;
    g_autoptr(ProposalRow) row =
        authorize(agent->config, error, ACTION_DIRECT_CODE, .principal = instant->message->person)
            ? proposal_decline(agent->store, instant->message, instant->argument, error)
            : NULL;
    return row && go_on_after_proposal(agent, instant->thread, row, error) ? g_strdup("Declined. It will not be done.")
                                                                           : NULL;
}

char *instant_accept(const Instant *instant, GError **error)
{
    g_autofree char *digest = text_one_line(instant->argument, 64);
    g_autoptr(Skill) skill =
        skill_accept(instant->agent->skills, instant->message->person, digest, instant->thread->id, error);
    return skill ? g_strdup_printf("The skill `%s` is accepted.", skill->name) : NULL;
}
