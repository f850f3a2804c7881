/* The one way in which the model's words can notify somebody. Mentions in all its other text are defused. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/conversation/imitation.h"
#include "bot/store/messages.h"
#include "bot/tools/tool.h"

/* 2 for the whole name or the id, 1 for words that begin parts of the name. */
static int closeness(const Writer *writer, const char *typed)
{
    g_autofree char *name = g_utf8_casefold(writer->name, -1);
    g_autofree char *wanted = g_utf8_casefold(typed, -1);
    const char *id = strchr(writer->person, ':');
    if (g_str_equal(name, wanted) || (id && g_str_equal(id + 1, typed)))
        return 2;
    return *typed && g_str_match_string(typed, writer->name, TRUE);
}

static const Writer *find_writer(const GPtrArray *writers, const char *typed, GError **error)
{
    const Writer *found = NULL;
    int best = 0, ties = 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < writers->len; i++) {
        const Writer *writer = writers->pdata[i];
        int score = closeness(writer, typed);
        ties = score > best ? 0 : ties + (score == best);
        if (score > best) {
            best = score;
            found = writer;
        }
        g_string_append_printf(names, "%s%s (%s)", i > 0 ? ", " : "", writer->name,
                               writer->person + strcspn(writer->person, ":") + (strchr(writer->person, ':') != NULL));
    }
    if (found && ties == 0)
        return found;
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "%s who has written in this thread is called '%.100s'" NEXT_STEP "Name one of: %.1000s.",
                        found ? "more than one person" : "nobody", typed, names->str));
}

static bool notify(ToolCall *call, GError **error)
{
    const Thread *thread = call->context->thread;
    const char *typed = json_get_text(call->args, "person", "");
    g_autoptr(GPtrArray) writers = messages_writers(call->tools->store, thread->id, error);
    const Writer *writer = writers ? find_writer(writers, typed + (*typed == '@'), error) : NULL;
    if (!writer)
        return false;
    g_autofree char *key = g_strconcat(POST_NOTIFY, writer->person, " ", call->key, NULL);
    g_autofree char *text = imitation_label(json_get_text(call->args, "text", ""));
    if (!*g_strstrip(text))
        return fail(error, ERROR_INVALID, "`text` is empty" NEXT_STEP "Say what they should know.");
    g_string_append_printf(call->output, "Posted, with a mention of %s.", writer->name);
    return post_add(call->tools->conversations, thread, &(Post){.key = key, .text = text}, error);
}

const Tool notify_tools[] = {
    {.name = "notify",
     .description = "Post a line that notifies a person who has written in this thread, if asked to. No other "
                    "@mention of yours notifies anyone.",
     .parameters = "{\"type\":\"object\",\"required\":[\"person\",\"text\"],\"properties\":{"
                   "\"person\":{\"type\":\"string\",\"description\":\"Their name\"},\"text\":{\"type\":\"string\"}}}",
     .step = "Notifying",
     .subject = "person",
     .needs = NEEDS_THREAD,
     .repeatable = true,
     .run = notify},
    {0},
};
