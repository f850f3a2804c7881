#include "bot/skills/delivery.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/skills/skills.h"
#include "bot/store/store.h"
#include "bot/workspaces/guest.h"
#include "workspace/protocol/layout.h"

enum { SCRIPT_TIMEOUT_S = 60, MAX_CAUSE_BYTES = 300 };

static const char CLEAR[] = "rm -rf -- \"$1\"";
/* $1 is the stamp, and the rest are the files that are executable. */
static const char FINISH[] = "stamp=$1; shift; { [ $# = 0 ] || chmod +x -- \"$@\"; } && : > \"$stamp\"";

char *skill_folder(const json_t *skill)
{
    bool draft = g_str_equal(json_get_text(skill, "state", ""), "draft");
    return g_build_filename(WORKSPACE_HOME, draft ? "skill-drafts" : "skills", json_get_text(skill, "name", ""), NULL);
}

/* An empty file that says which content the folder holds. */
static char *stamp_of(const json_t *skill)
{
    g_autofree char *folder = skill_folder(skill);
    return g_strconcat(folder, "/.", json_get_text(skill, "digest", ""), NULL);
}

bool skill_mark_loaded(Skills *skills, const Thread *thread, const json_t *skill, GError **error)
{
    return store_exec(skills->store, error, "INSERT OR IGNORE INTO skill_loads (thread, name) VALUES (?, ?)",
                      sql_int(thread->id), sql_text(json_get_text(skill, "name", "")));
}

static bool run_script(Skills *skills, Context *context, const WorkspaceRef *sandbox, const char *script,
                       const char *const *args, GError **error)
{
    const Command command = {.script = script, .args = args, .timeout_s = SCRIPT_TIMEOUT_S};
    g_auto(CommandResult) result = {0};
    if (!guest_run(skills->workspaces, sandbox, &command, &result, context->wait, error))
        return false;
    g_autofree char *cause = text_one_line(result.output, MAX_CAUSE_BYTES);
    return result.status == 0 || fail(error, ERROR_FAILED, "%s", cause);
}

static bool deliver(Skills *skills, Context *context, const WorkspaceRef *sandbox, const json_t *skill, GError **error)
{
    g_autofree char *folder = skill_folder(skill);
    if (!run_script(skills, context, sandbox, CLEAR, (const char *const[]){folder, NULL}, error))
        return false;
    g_autofree char *stamp = stamp_of(skill);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, stamp);
    const json_t *files = json_object_get(skill, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *inner = json_get_text(json_array_get(files, i), "path", "");
        g_autofree char *path = g_build_filename(folder, inner, NULL);
        g_autoptr(GBytes) content = skill_read(skills, skill, inner, error);
        if (!content || !guest_write_file(skills->workspaces, sandbox, path, content, context->wait, error))
            return false;
        if (json_get_bool(json_array_get(files, i), "executable", false))
            g_strv_builder_add(builder, path);
    }
    g_auto(GStrv) args = g_strv_builder_end(builder);
    return run_script(skills, context, sandbox, FINISH, (const char *const *)args, error);
}

/* An object: each skill that the thread's sandbox should have, under its stamp. */
static json_t *list_wanted(Skills *skills, const Context *context, GError **error)
{
    json_auto_t *loads =
        store_rows(skills->store, error, "SELECT name FROM skill_loads WHERE thread = ?", sql_int(context->thread->id));
    json_auto_t *all = loads ? skills_drafted_in(skills, context->thread, error) : NULL;
    if (!all)
        return NULL;
    json_auto_t *assigned = json_array_size(loads) ? skills_of_agent(skills, context->agent, error) : json_array();
    if (!assigned)
        return NULL;
    for (size_t i = 0; i < json_array_size(assigned); i++)
        if (skills_pick(loads, "name", json_get_text(json_array_get(assigned, i), "name", ""), NULL))
            json_array_append(all, json_array_get(assigned, i));
    json_t *wanted = json_object();
    for (size_t i = 0; i < json_array_size(all); i++) {
        g_autofree char *stamp = stamp_of(json_array_get(all, i));
        json_object_set(wanted, stamp, json_array_get(all, i));
    }
    return wanted;
}

bool skills_deliver(Skills *skills, Context *context, const WorkspaceRef *sandbox, GError **error)
{
    json_auto_t *wanted = list_wanted(skills, context, error);
    if (json_object_size(wanted) == 0)
        return wanted != NULL;
    json_auto_t *stamps = json_array();
    const char *stamp;
    json_t *skill;
    json_object_foreach (wanted, stamp, skill)
        json_array_append_new(stamps, json_string(stamp));
    json_auto_t *missing = guest_missing(skills->workspaces, sandbox, stamps, context->wait, error);
    json_object_foreach (wanted, stamp, skill) {
        g_autoptr(GError) cause = NULL;
        if (!json_array_has_text(missing, stamp) || deliver(skills, context, sandbox, skill, &cause))
            continue;
        if (error_is(cause, ERROR_WORKSPACE_LOST) || !wait_check(context->wait, NULL))
            return fail_take(error, &cause);
        /* The call goes on: it may be the very command that makes room. */
        context_notice(context, "The skill %s could not be delivered: %s", json_get_text(skill, "name", ""),
                       cause->message);
    }
    return missing != NULL;
}
