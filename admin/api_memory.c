/* Routes for the notes that agents keep on repositories. */
#include "admin/api.h"
#include "base/secret.h"
#include "bot/repos/memory.h"

/* NULL without the grant, and in a pause. */
static GPtrArray *notes_of_grant(ApiCall *call, const char *agent, const char *repo)
{
    g_autoptr(Source) source = source_open(call->bot->repos, (Grantee){.agent = agent}, repo, false, call->wait, NULL);
    return source && memory_follow(source, agent, call->wait, NULL) ? memory_notes(source, agent, NULL) : NULL;
}

static void free_notes(void *notes)
{
    if (notes)
        g_ptr_array_unref(notes);
}

/* Its notes are found by what the repository is, which a rename does not change. Failing that, there is only the name
 * that they were last read under. `found` remembers the answer for each agent. */
static bool is_of_repo(ApiCall *call, GHashTable *found, const Note *note, const char *repo)
{
    if (!g_hash_table_contains(found, note->agent))
        g_hash_table_insert(found, note->agent, notes_of_grant(call, note->agent, repo));
    const GPtrArray *notes = g_hash_table_lookup(found, note->agent);
    for (guint i = 0; notes && i < notes->len; i++)
        if (((const Note *)notes->pdata[i])->id == note->id)
            return true;
    return !notes && g_ascii_strcasecmp(note->repo, repo) == 0;
}

static json_t *describe(const Note *note)
{
    json_auto_t *row = note ? row_to_json(note) : NULL;
    json_object_del(row, "mirror");
    return row ? secret_mask_json(row) : NULL;
}

static json_t *list_notes(ApiCall *call, GError **error)
{
    const char *typed = json_get_text(call->args, "repo", NULL);
    g_autofree char *repo = typed ? grant_parse_name(typed, error) : NULL;
    g_autoptr(GPtrArray) notes =
        !typed || repo ? notes_all(call->bot->store, json_get_text(call->args, "agent", NULL), error) : NULL;
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_notes);
    json_t *list = notes ? json_array() : NULL;
    for (guint i = 0; notes && i < notes->len; i++)
        if (!repo || is_of_repo(call, found, notes->pdata[i], repo))
            json_array_append_new(list, describe(notes->pdata[i]));
    return list;
}

static Note *find_note(ApiCall *call, GError **error)
{
    const json_t *id = json_object_get(call->args, "id");
    g_autofree char *number =
        json_is_integer(id) ? json_format(id) : g_strdup(json_require_text(call->args, "id", error));
    return number ? note_get(call->bot->store, NULL, number, error) : NULL;
}

static json_t *edit_note(ApiCall *call, GError **error)
{
    const char *typed = json_require_text(call->args, "text", error);
    g_autoptr(Note) note = typed ? find_note(call, error) : NULL;
    if (!note)
        return NULL;
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const RepoRules *repo = g_tree_lookup(rules->repos_by_name, note->repo);
    g_autofree char *text = memory_clean_note(typed, repo ? repo->variables : NULL, error);
    g_autoptr(Note) edited =
        text && note_edit(call->bot->store, note->id, text, call->actor, error) ? find_note(call, error) : NULL;
    return describe(edited);
}

static json_t *remove_note(ApiCall *call, GError **error)
{
    g_autoptr(Note) note = find_note(call, error);
    return note && note_delete(call->bot->store, note->id, error) ? describe(note) : NULL;
}

/* clang-format off */
#define ID_ARGUMENT {"id", ARG_TEXT | ARG_NUMBER | ARG_REQUIRED, "the note's number"}
/* clang-format on */

const ApiRoute memory_routes[] = {
    {"memory.list", FOR_ADMINS, .run = list_notes, .about = "List the notes that agents keep on repositories",
     .gives = "a list with each one's `id`, `agent`, `repo` and `text`, and who saved and edited it, and when",
     .arguments = ARGUMENTS({"repo", ARG_TEXT, "of this repository only"}, {"agent", ARG_TEXT, "of this agent only"})},
    {"memory.edit", FOR_ADMINS, "id", .run = edit_note, .about = "Change a note's text",
     .gives = "the note as in `memory.list`",
     .arguments = ARGUMENTS(ID_ARGUMENT, {"text", ARG_TEXT | ARG_REQUIRED, "what it should say"})},
    {"memory.remove", FOR_ADMINS, "id", .run = remove_note, .about = "Delete a note", .gives = "the note as it was",
     .arguments = ARGUMENTS(ID_ARGUMENT)},
    {0},
};
