#include "bot/skills/delivery.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/store/files.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/layout.h"

enum { SCRIPT_TIMEOUT_S = 60, MAX_CAUSE_BYTES = 300 };

extern const EmbeddedFile skills_scripts[];

char *skill_folder(const Skill *skill)
{
    return g_build_filename(WORKSPACE_HOME, skill->state == SKILL_DRAFT ? "skill-drafts" : "skills", skill->name, NULL);
}

/* An empty file that says which content the folder holds. */
static char *stamp_of(const Skill *skill)
{
    g_autofree char *folder = skill_folder(skill);
    return g_strconcat(folder, "/.", skill->digest, NULL);
}

static bool run_script(Skills *skills, Context *context, const WorkspaceRef *sandbox, const char *script,
                       const char *const *args, GError **error)
{
    const Command command = {.script = script, .args = args, .timeout_s = SCRIPT_TIMEOUT_S};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(skills->workspaces, sandbox, skills_scripts, &command, &result, context->wait, error))
        return false;
    g_autofree char *cause = text_one_line(result.output, MAX_CAUSE_BYTES);
    return result.status == 0 || fail(error, ERROR_FAILED, "%s", cause);
}

static bool deliver(Skills *skills, Context *context, const WorkspaceRef *sandbox, const Skill *skill, GError **error)
{
    g_autofree char *folder = skill_folder(skill);
    if (!run_script(skills, context, sandbox, "clear.sh", (const char *const[]){folder, NULL}, error))
        return false;
    g_autofree char *stamp = stamp_of(skill);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, stamp);
    for (size_t i = 0; i < skill_file_count(skill); i++) {
        SkillFile file = skill_file_at(skill, i);
        g_autofree char *path = g_build_filename(folder, file.path, NULL);
        auto_fd int fd = files_open(skills->store, file.id, error);
        if (fd < 0 || !guest_copy_in(skills->workspaces, sandbox, path, fd, context->wait, error))
            return false;
        if (file.executable)
            g_strv_builder_add(builder, path);
    }
    g_auto(GStrv) args = g_strv_builder_end(builder);
    return run_script(skills, context, sandbox, "finish.sh", (const char *const *)args, error);
}

/* The thread's drafts, and the skills that it has loaded and that its agent still has. */
static GPtrArray *list_wanted(Skills *skills, const Context *context, GError **error)
{
    g_auto(GStrv) loaded = skills_loaded_in(skills->store, context->thread->id, error);
    g_autoptr(GPtrArray) wanted = loaded ? skills_drafted_in(skills->store, context->thread->id, error) : NULL;
    if (!wanted || !loaded[0])
        return g_steal_pointer(&wanted);
    g_autoptr(GPtrArray) assigned = skills_of_agent(skills, context->agent, error);
    if (!assigned)
        return NULL;
    for (guint i = assigned->len; i-- > 0;)
        if (g_strv_contains((const char *const *)loaded, ((const Skill *)assigned->pdata[i])->name))
            g_ptr_array_add(wanted, g_ptr_array_steal_index(assigned, i));
    return g_steal_pointer(&wanted);
}

bool skills_deliver(Skills *skills, Context *context, const WorkspaceRef *sandbox, GError **error)
{
    g_autoptr(GPtrArray) wanted = list_wanted(skills, context, error);
    if (!wanted || wanted->len == 0)
        return wanted != NULL;
    json_auto_t *stamps = json_array();
    for (guint i = 0; i < wanted->len; i++) {
        g_autofree char *stamp = stamp_of(wanted->pdata[i]);
        json_array_append_new(stamps, json_text(stamp));
    }
    json_auto_t *missing = guest_missing(skills->workspaces, sandbox, stamps, context->wait, error);
    for (guint i = 0; missing && i < wanted->len; i++) {
        const Skill *skill = wanted->pdata[i];
        g_autoptr(GError) cause = NULL;
        if (!json_array_has_text(missing, json_string_value(json_array_get(stamps, i))) ||
            deliver(skills, context, sandbox, skill, &cause))
            continue;
        if (error_is(cause, ERROR_WORKSPACE_LOST) || !wait_check(context->wait, NULL))
            return fail_take(error, &cause);
        /* The call goes on: it may be the very command that makes room. */
        context_notice(context, "The skill %s could not be delivered: %s", skill->name, cause->message);
    }
    return missing != NULL;
}
