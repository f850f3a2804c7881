/* Proposing a note on a repository, and listing those that are saved. */
#include "base/json.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/proposed_note.h"
#include "bot/tools/tool.h"

static Source *open_repository(ToolCall *call, GError **error)
{
    g_autofree char *repo = checkout_choose_repo(call->tools->repos, call->context, call_repo(call), error);
    return repo ? memory_open(call->tools->repos, call->context, repo, false, error) : NULL;
}

static bool propose_note(ToolCall *call, GError **error)
{
    g_autoptr(Source) source = open_repository(call, error);
    if (!source || !note_propose(source, call->context, json_get_text(call->args, "note", ""), call->key, error))
        return false;
    g_string_append(call->output,
                    "It is posted with a button, and is not saved until a person presses that. Do not wait.");
    return true;
}

static bool list_notes(ToolCall *call, GError **error)
{
    g_autoptr(Source) source = open_repository(call, error);
    return source && memory_list(source, call->context, call->output, error);
}

const Tool memory_tools[] = {
    {.name = "propose_note",
     .description =
         "Propose a short note on the repository for later threads, when asked to remember or after learning "
         "something lasting that its files do not say. A person saves it, and can then offer it for AGENTS.md.",
     .parameters = "{\"type\": \"object\", \"required\": [\"note\"], \"properties\": {\"note\": {\"type\": "
                   "\"string\"}," REPO_PARAMETER "}}",
     .step = "Proposing a note",
     .subject = "note",
     .needs = NEEDS_THREAD,
     .offered_with = OFFER_REPO,
     .repeatable = true,
     .run = propose_note},
    {.name = "list_notes",
     .parameters = "{\"type\": \"object\", \"properties\": {" REPO_PARAMETER "}}",
     .step = "Reading the notes",
     .subject = "repo",
     .needs = NEEDS_THREAD,
     .repeatable = true,
     .only_reads = true,
     .run = list_notes},
    {0},
};
