#include "bot/tools/blocked.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/conversation/posts.h"
#include "bot/store/history.h"
#include "bot/workspaces/workspaces.h"

#define ALLOW "!allow "

/* A command can look up any number of names. */
enum { MAX_POSTED = 3, MAX_NOTICED = 20, MAX_ASKED = 50 };

void blocked_note_page(ToolCall *call, const json_t *reply)
{
    call->unreached = call->unreached ?: json_array();
    json_array_extend(call->unreached, json_object_get(reply, "unreached"));
}

static void add_once(GPtrArray *targets, const BlockedHost *blocked)
{
    g_autofree char *target = blocked_host_target(blocked);
    if (targets->len < MAX_ASKED && !g_ptr_array_find_with_equal_func(targets, target, g_str_equal, NULL))
        g_ptr_array_add(targets, g_steal_pointer(&target));
}

/* The host is the gateway's word. Only the port is the page's. */
static void add_targets(const ToolCall *call, const BlockedHost *blocked, GPtrArray *targets)
{
    g_autofree char *prefix = g_strconcat(blocked->host, ":", NULL);
    bool has_port = false;
    for (size_t i = 0; !blocked->port && i < json_array_size(call->unreached); i++) {
        const char *address = json_string_value(json_array_get(call->unreached, i)) ?: "";
        guint64 port = 0;
        if (!g_str_has_prefix(address, prefix) ||
            !g_ascii_string_to_unsigned(address + strlen(prefix), 10, 1, UINT16_MAX, &port, NULL))
            continue;
        add_once(targets, &(BlockedHost){.host = blocked->host, .port = (int)port});
        has_port = true;
    }
    if (!has_port)
        add_once(targets, blocked);
}

static char *join(const GPtrArray *targets, const char *separator)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < targets->len; i++)
        g_string_append_printf(text, "%s%s", i ? separator : "", (const char *)targets->pdata[i]);
    return g_string_free(text, FALSE);
}

static void post(ToolCall *call, const char *subject, const GError *refusal, const char *command)
{
    g_autofree char *key = g_strdup_printf("turn-%" PRId64 "-blocked-%s", call->turn->id, subject);
    g_autofree char *text = post_format_refusal(refusal);
    json_auto_t *buttons = command ? json_pack("[{s:s, s:s}]", "label", "Allow (admins)", "command", command) : NULL;
    g_autoptr(GError) error = NULL;
    if (!post_add(call->tools->conversations, call->context->thread,
                  &(Post){.key = key, .text = text, .buttons = buttons}, &error))
        log_error("reporting a blocked host: %s", error->message);
}

static bool were_all_asked(const ToolCall *call, const GPtrArray *targets)
{
    g_auto(GStrv) commands = posts_button_commands(call->tools->store, call->context->thread->id, ALLOW, NULL);
    g_autofree char *joined = commands ? g_strjoinv(" ", commands) : g_strdup("");
    g_auto(GStrv) asked = g_strsplit(joined, " ", -1);
    for (guint i = 0; i < targets->len; i++)
        if (!g_strv_contains((const char *const *)asked, targets->pdata[i]))
            return false;
    return true;
}

static void tell(ToolCall *call, const GError *refusal, bool was_posted)
{
    g_autofree char *described = error_describe(refusal);
    if (!call->context->direct || !was_posted)
        context_notice(call->context, "%s", described);
}

/* `first` is the gateway's own refusal, which serves if it is about the only target. */
static void ask(ToolCall *call, const GPtrArray *targets, const BlockedHost *first)
{
    g_autofree char *names = join(targets, "`, `"), *words = join(targets, " ");
    g_autofree char *command = g_strconcat(ALLOW, words, NULL), *own = blocked_host_target(first);
    g_autoptr(GError) refusal = g_str_equal(own, words) ? g_error_copy(first->refusal) : NULL;
    if (!refusal)
        fail(&refusal, ERROR_HOST_NOT_ALLOWED,
             "the workspace may not reach `%s`" NEXT_STEP
             "An admin can allow that for downloads only, with the button or `%s`.",
             names, command);
    bool is_news = !were_all_asked(call, targets);
    if (is_news)
        post(call, words, refusal, command);
    tell(call, refusal, is_news);
}

static void record(const ToolCall *call, const BlockedHost *blocked)
{
    g_autofree char *target = blocked_host_target(blocked);
    history_record(call->tools->store, &(HistoryEntry){.thread = call->context->thread->id,
                                                       .actor = call->context->principal.id,
                                                       .action = "network.connect",
                                                       .subject = target,
                                                       .refusal = blocked->refusal});
}

/* One with a reason or a next step of its own, such as a lane that is off. */
static void report_alone(ToolCall *call, const BlockedHost *blocked, bool may_post)
{
    g_autofree char *target = blocked_host_target(blocked);
    g_autofree char *command = blocked_host_can_be_allowed(blocked) ? g_strconcat(ALLOW, target, NULL) : NULL;
    if (may_post)
        post(call, target, blocked->refusal, command);
    tell(call, blocked->refusal, may_post);
}

static bool is_plain(const BlockedHost *blocked)
{
    return blocked_host_can_be_allowed(blocked) && !blocked->is_of_lane;
}

void blocked_report(ToolCall *call)
{
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(call->tools->workspaces, call->context->workspace);
    if (call->blocked_elsewhere)
        g_ptr_array_extend_and_steal(blocked, g_steal_pointer(&call->blocked_elsewhere));
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);
    const BlockedHost *first = NULL;
    unsigned alone = 0, unnamed = 0;
    for (guint i = 0; i < blocked->len; i++) {
        const BlockedHost *each = blocked->pdata[i];
        if (i < MAX_NOTICED)
            record(call, each);
        if (is_plain(each) ? targets->len == MAX_ASKED : alone == MAX_NOTICED) {
            unnamed++;
        } else if (is_plain(each)) {
            first = first ?: each;
            add_targets(call, each, targets);
        } else {
            report_alone(call, each, alone++ < MAX_POSTED);
        }
    }
    if (first)
        ask(call, targets, first);
    /* A refused connection, unlike a look-up, has a reason that the joint question leaves out: its address, say. */
    for (guint i = 0; targets->len > 1 && i < MIN(blocked->len, MAX_NOTICED); i++) {
        const BlockedHost *each = blocked->pdata[i];
        if (is_plain(each) && each->port)
            tell(call, each->refusal, false);
    }
    if (unnamed)
        context_notice(call->context, "%u more hosts were blocked.", unnamed);
}
