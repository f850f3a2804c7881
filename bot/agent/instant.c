#include "bot/agent/instant.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/agent.h"
#include "bot/agent/state.h"
#include "bot/config/edits.h"
#include "bot/config/sign_in.h"
#include "bot/conversation/posts.h"
#include "bot/repos/repos.h"
#include "bot/skills/skills.h"
#include "bot/store/history.h"
#include "bot/store/usage.h"
#include "bot/workspaces/guest.h"

enum { LIST_TIMEOUT_S = 2 };

bool instant_handle(Agent *agent, const Thread *thread, const json_t *message, GError **error)
{
    const DirectCommand *command = NULL;
    g_autofree char *argument = NULL;
    command_parse(json_get_text(message, "text", ""), &command, &argument);
    Instant instant = {agent, thread, json_get_int(message, "id", 0), json_get_text(message, "person", ""), argument};
    g_autoptr(GError) refusal = NULL;
    g_autofree char *answer = command && command->answer ? command->answer(&instant, &refusal) : g_strdup("");
    g_autofree char *key = g_strdup_printf("message-%" PRId64 "-%s", instant.id, refusal ? "refusal" : "answer");

    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    if (!transaction)
        return false;
    history_record(agent->store, &(HistoryEntry){.thread = thread->id,
                                                 .actor = instant.person,
                                                 .action = command ? command->name : "unknown_command",
                                                 .subject = argument,
                                                 .refusal = refusal});
    bool posted = refusal ? post_refusal(agent->conversations, thread, key, refusal, error)
                          : text_is_empty(answer) ||
                                post_add(agent->conversations, thread, &(Post){.key = key, .text = answer}, error);
    return posted &&
           store_exec(agent->store, error, "UPDATE messages SET state = 'read' WHERE id = ?", sql_int(instant.id)) &&
           store_commit(transaction, error);
}

static void append_repo(GString *text, const json_t *repo)
{
    const char *pushed = json_get_text(repo, "pushed", NULL);
    const char *pull = json_get_text(repo, "pull_url", NULL);
    g_string_append_printf(text, "\n- %s: `%s`, ", json_get_text(repo, "repo", ""), json_get_text(repo, "branch", ""));
    if (pushed)
        g_string_append_printf(text, "pushed at `%.10s`", pushed);
    else
        g_string_append(text, "not pushed");
    if (pull)
        g_string_append_printf(text, ", %s", pull);
}

char *instant_describe_pushed(Agent *agent, const Thread *thread)
{
    json_auto_t *repos = repos_of_thread(agent->repos, thread, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(repos); i++)
        if (json_get_text(json_array_get(repos, i), "pushed", NULL))
            append_repo(list, json_array_get(repos, i));
    return list->len ? g_strconcat("Already pushed:", list->str, NULL) : g_strdup("Nothing has been pushed.");
}

bool instant_has_jobs(Agent *agent, const Thread *thread)
{
    g_auto(GStrv) processes =
        guest_processes(agent->workspaces, &thread->workspace, wait_seconds(LIST_TIMEOUT_S, NULL), NULL);
    return processes && *processes;
}

/* With no turn to stop, what is meant is what earlier ones left running. */
static const char *stop_jobs(const Instant *instant)
{
    json_auto_t *later =
        store_row(instant->agent->store, NULL, "SELECT 1 FROM turns WHERE thread = ? AND outcome IS NULL",
                  sql_int(instant->thread->id));
    if (!json_is_null(later))
        return "Only work that was asked for after this is running.";
    if (!instant_has_jobs(instant->agent, instant->thread))
        return "Nothing is running.";
    json_auto_t *since =
        store_row(instant->agent->store, NULL,
                  "SELECT 1 FROM messages, messages AS stop WHERE stop.id = ? AND messages.thread = stop.thread"
                  " AND messages.kind != 'instant' AND " KEY_IS_LATER("messages.key", "stop.key"),
                  sql_int(instant->id));
    if (json_is_object(since))
        return "More was asked for after this, so the background jobs go on. Say `stop` again to end them.";
    workspace_sleep(instant->agent->workspaces, &instant->thread->workspace);
    return "Ended the background jobs; the workspace's files are kept.";
}

char *instant_stop(const Instant *instant, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_STOPPED, "someone in the thread said stop");
    Stopped stopped = {0};
    if (!agent_stop(instant->agent, instant->thread, instant->id, reason, &stopped, error))
        return NULL;
    GString *answer = g_string_new(NULL);
    if (stopped.messages > 0)
        g_string_printf(answer, "Dropped %zu waiting %s.", stopped.messages,
                        stopped.messages == 1 ? "message" : "messages");
    /* A running turn says that it has stopped once its processes are gone and any push has settled. */
    if (!stopped.turn) {
        g_autofree char *pushed = instant_describe_pushed(instant->agent, instant->thread);
        g_string_append_printf(answer, "%s%s %s", answer->len ? " " : "", stop_jobs(instant), pushed);
    }
    return g_string_free(answer, FALSE);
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
    json_auto_t *repos = repos_of_thread(agent->repos, instant->thread, error);
    json_auto_t *waiting =
        repos ? store_row(agent->store, error,
                          "SELECT count(*) AS count FROM messages WHERE thread = ? AND " MESSAGE_AWAITS_TURN,
                          sql_int(instant->thread->id))
              : NULL;
    if (!waiting || !usage_total(agent->store, instant->thread->id, 0, &usage, error))
        return NULL;
    json_auto_t *workspace = workspace_describe(agent->workspaces, &instant->thread->workspace);
    g_autofree char *code_time = text_duration(usage.code_ms / 1000);

    GString *text = g_string_new(NULL);
    append_activity(text, instant);
    if (json_get_int(waiting, "count", 0) > 0)
        g_string_append_printf(text, "\n- Messages waiting: %" PRId64, json_get_int(waiting, "count", 0));
    g_string_append_printf(text, "\n- Workspace: %s", json_get_text(workspace, "state", "none"));
    if (json_get_text(workspace, "host", NULL))
        g_string_append_printf(text, ", on the host `%s`", json_get_text(workspace, "host", NULL));
    if (json_get_int(workspace, "place", 0) > 0)
        g_string_append_printf(text, ", number %" PRId64 " in line", json_get_int(workspace, "place", 0));
    for (size_t i = 0; i < json_array_size(repos); i++)
        append_repo(text, json_array_get(repos, i));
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
    if (!thread_is_direct(thread)) {
        fail(error, ERROR_PERMISSION_DENIED, "a sign-in link is sent in a direct message only");
        return or_null(
            fail_next_step(error, "Send me `login` in a direct message, or run `thimble login` on the machine."));
    }
    g_autoptr(Secret) link =
        sign_in_link(instant->agent->store, instant->agent->config, instant->agent->page_url, instant->person, error);
    if (!link)
        return NULL;
    g_autofree char *key = g_strdup_printf(POST_PRIVATE "%" PRId64, instant->id);
    g_autoptr(Secret) text =
        g_strdup_printf("This link signs you in once, within %d minutes: %s", SIGN_IN_LINK_MINUTES, link);
    return post_add(instant->agent->conversations, thread, &(Post){.key = key, .text = text}, error) ? g_strdup("")
                                                                                                     : NULL;
}

char *instant_allow(const Instant *instant, GError **error)
{
    json_auto_t *args = json_pack("{s:o}", "host", json_text(instant->argument));
    g_autofree char *host = text_one_line(instant->argument, 300);
    g_autofree char *summary = g_strconcat("network.allow ", host, NULL);
    if (!rules_change(instant->agent->config, instant->person, summary, edit_allow_host, args, error))
        return NULL;
    return g_strdup_printf("Every workspace may now reach `%s`. Ask me to try again.", host);
}

char *instant_accept(const Instant *instant, GError **error)
{
    g_autofree char *digest = text_one_line(instant->argument, 64);
    json_auto_t *skill = skill_accept(instant->agent->skills, instant->person, digest, instant->thread->id, error);
    return skill ? g_strdup_printf("The skill `%s` is accepted.", json_get_text(skill, "name", "")) : NULL;
}
