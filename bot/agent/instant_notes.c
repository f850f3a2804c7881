/* The buttons of a note: saving it, and offering it for AGENTS.md. */
#include <inttypes.h>

#include "base/dialect.h"
#include "bot/agent/instant.h"
#include "bot/agent/state.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/repos/proposed_note.h"

enum { LOOK_UP_S = 15 };

static Context context_of(const Instant *instant)
{
    const Message *message = instant->message;
    return (Context){.principal = principal_named(message->person, message->name, message->email),
                     .agent = instant->thread->agent,
                     .thread = instant->thread,
                     .wait = wait_seconds(LOOK_UP_S, instant->agent->closing)};
}

char *instant_remember(const Instant *instant, GError **error)
{
    const Context context = context_of(instant);
    return note_save_proposed(instant->agent->repos, &context, instant->message, instant->argument, error)
               ? g_strdup("")
               : NULL;
}

static Note *find_to_promote(const Instant *instant, const Context *context, GError **error)
{
    Agent *agent = instant->agent;
    g_autoptr(Note) note = access_check(agent->repos, context->thread, context->wait, error) &&
                                   authorize(agent->config, error, ACTION_PUSH, .principal = context->principal.id)
                               ? note_get(agent->store, context->agent, instant->argument, error)
                               : NULL;
    g_autoptr(Source) source = note ? memory_open(agent->repos, context, note->repo, true, error) : NULL;
    /* Opening may have moved the note. */
    if (source && !source_is_mirror(source, note->mirror)) {
        g_clear_pointer(&note, row_free);
        if (!(note = note_get(agent->store, context->agent, instant->argument, error)))
            return NULL;
    }
    if (source && !(source_is_mirror(source, note->mirror) && memory_may_show(source, note, context)))
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "%s has no such note to show" NEXT_STEP "`!memory %s` lists its notes.", note->repo,
                            note->repo));
    return source ? g_steal_pointer(&note) : NULL;
}

/* Where a sentence belongs in AGENTS.md takes judgement, so this is a request to the model, in the name of whoever
 * asked. The note comes beside it, as data. */
char *instant_promote(const Instant *instant, GError **error)
{
    const Context context = context_of(instant);
    const Thread *thread = instant->thread;
    g_autoptr(Note) note = find_to_promote(instant, &context, error);
    if (!note)
        return NULL;
    g_autofree char *name = g_strdup_printf("Note %" PRId64, note->id);
    g_autofree char *key = g_strdup_printf("promote-%" PRId64, instant->message->id);
    g_autofree char *text = g_strdup_printf(
        dialect_text("Add what note %" PRId64
                     " says to AGENTS.md of %s, where it fits best, and open a pull request with that change "
                     "alone. Make the file if there is none. Work on a branch named note-%" PRId64
                     ", and keep this thread's other "
                     "work as it is: go back to its branch afterwards. If the file or that branch's pull request "
                     "already says it, "
                     "tell me so instead."),
        note->id, note->repo, note->id);
    json_auto_t *beside = json_pack("[{s:s, s:s}]", "author", name, "text", note->text);
    const Incoming incoming = {.surface = thread->surface,
                               .address = thread->address,
                               .key = key,
                               .from = context.principal,
                               .text = text,
                               .context = beside};
    return agent_submit(instant->agent, &incoming, error)
               ? g_strdup_printf(dialect_text("I will offer note %" PRId64 " for AGENTS.md of %s, as a pull request."),
                                 note->id, note->repo)
               : NULL;
}
