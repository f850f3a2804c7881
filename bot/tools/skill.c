/* load_skill, draft_skill and propose_skill. None of them makes a skill take effect: only an admin can. */
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/saved_text.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/skills/delivery.h"
#include "bot/skills/skills.h"
#include "bot/store/files.h"
#include "bot/tools/line_range.h"
#include "bot/tools/tool.h"

enum { SHOWN_BYTES = 25000, MAX_LIST_BYTES = 8000 };

static bool check_scripts_can_run(ToolCall *call, GError **error)
{
    return authorize(call->tools->config, error, ACTION_DIRECT_CODE, .principal = call->context->principal.id) &&
           skills_check_sandbox(call->tools->skills, call->context->wait, error);
}

static void list_files(ToolCall *call, const Skill *skill)
{
    g_autoptr(GError) no_sandbox = NULL;
    check_scripts_can_run(call, &no_sandbox);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < skill_file_count(skill); i++) {
        SkillFile file = skill_file_at(skill, i);
        if (!g_str_equal(file.path, SKILL_FILE) && !(no_sandbox && skill_file_is_script(file)))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", file.path);
    }
    g_autofree char *listed = text_clip(list->str, MAX_LIST_BYTES);
    g_autofree char *folder = skill_folder(skill);
    if (*listed)
        g_string_append_printf(call->output, "\n[Its other files: %s]", listed);
    if (*listed && !no_sandbox)
        g_string_append_printf(call->output, "\n[bash and python find them in %s]", folder);
    if (no_sandbox && skill_has_scripts(skill))
        g_string_append_printf(call->output, "\n[Its scripts are left out, since no code can run here. %s: %s]",
                               error_code_name(error_code(no_sandbox)), no_sandbox->message);
}

static bool show_file(ToolCall *call, const Skill *skill, const char *path, GError **error)
{
    SkillFile file = {0};
    g_autoptr(GBytes) content =
        skill_find_file(skill, path, &file, error) ? files_read(call->tools->store, file.id, error) : NULL;
    if (!content)
        return false;
    if (skill_file_is_script(file) && !check_scripts_can_run(call, error))
        return fail_prefix(error, "the skill's scripts are left out");
    g_autofree char *flaw = NULL;
    g_autofree char *text = saved_text_shown(content, &flaw, error);
    if (!text) {
        fail_prefix(error, "%s is not text", path);
        return fail_next_step(error, "Use it from bash or python.");
    }
    if (flaw)
        g_string_append_printf(call->output, "[In this file %s, and \uFFFD stands for such bytes.]\n", flaw);
    if (!g_str_equal(path, SKILL_FILE))
        return content_show_lines(text, json_get_int(call->args, "start_line", 1), 0, SHOWN_BYTES, call->output, error);
    g_string_append(call->output, text);
    list_files(call, skill);
    return true;
}

static bool run_load(ToolCall *call, GError **error)
{
    g_autoptr(GPtrArray) skills = skills_of_agent(call->tools->skills, call->context->agent, error);
    const Skill *skill = skills ? skills_pick(skills, json_get_text(call->args, "name", ""), error) : NULL;
    return skill && skill_mark_loaded(call->tools->store, call->context->thread->id, skill->name, error) &&
           show_file(call, skill, json_get_text(call->args, "path", SKILL_FILE), error);
}

static bool run_draft(ToolCall *call, GError **error)
{
    /* The schema has no "base64": bytes that the model had encoded could not be reviewed. */
    const json_t *files = json_object_get(call->args, "files");
    json_auto_t *masked = secret_mask_json(files);
    g_autoptr(Bundle) bundle = bundle_from_json(masked, false, error);
    g_autoptr(Skill) skill =
        bundle ? skill_draft(call->tools->skills, call->context->thread, call->context->principal.id, bundle, error)
               : NULL;
    if (!skill)
        return false;
    g_string_append_printf(call->output, "Saved the draft of %s. It has no effect until an admin accepts it.",
                           skill->name);
    list_files(call, skill);
    return true;
}

/* One file with all of the draft, since attachments would lose their folders. */
static json_t *make_review_file(Tools *tools, const Skill *skill, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < skill_file_count(skill); i++) {
        SkillFile file = skill_file_at(skill, i);
        g_autoptr(GBytes) content = files_read(tools->store, file.id, error);
        if (!content)
            return NULL;
        g_autofree char *plain = text_from_bytes(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
        g_autofree char *block = text_code_block(plain);
        g_string_append_printf(text, "# %s%s\n\n%s\n\n", file.path, file.executable ? " (executable)" : "", block);
    }
    g_autofree char *name = g_strconcat(skill->name, "-draft.md", NULL);
    g_autoptr(GBytes) whole = g_string_free_to_bytes(g_steal_pointer(&text));
    return files_add(tools->store, name, whole, error);
}

static char *format_proposal(ToolCall *call, const Skill *skill, bool replaces)
{
    const char *name = skill->name;
    g_autofree char *description = text_code_block(skill->description);
    g_autofree char *warning = skill_warning(call->tools->skills, skill, call->context->wait);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "I drafted the skill `%s`%s. It takes effect once an admin accepts it.\n%s", name,
                    skill_has_scripts(skill) ? ", which has scripts" : "", description);
    if (replaces)
        g_string_append(text, "\nIt would replace the skill of that name, for every agent that has it.");
    if (warning)
        g_string_append_printf(text, "\n%s", warning);
    return g_string_free(text, FALSE);
}

static bool run_propose(ToolCall *call, GError **error)
{
    const char *name = json_get_text(call->args, "name", "");
    g_autoptr(GPtrArray) drafts = skills_drafted_in(call->tools->store, call->context->thread->id, error);
    const Skill *skill = drafts ? skills_pick(drafts, name, error) : NULL;
    if (!skill)
        return drafts && fail_next_step(error, "Write it with draft_skill first.");
    g_autoptr(Skill) active = NULL;
    json_t *review = skill_find_active(call->tools->store, name, &active, error)
                         ? make_review_file(call->tools, skill, error)
                         : NULL;
    if (!review)
        return false;
    json_auto_t *files = json_pack("[o]", review);
    json_auto_t *buttons = json_pack("[{s:s, s:s+}]", "label", "Accept (admins)", "command", "!accept ", skill->digest);
    g_autofree char *proposal = format_proposal(call, skill, active != NULL);
    g_autofree char *text = imitation_label(proposal);
    g_autofree char *key = g_strconcat(call->key, "/proposal", NULL);
    g_string_append(call->output, "The draft is posted for review. It has no effect until an admin accepts it.");
    return post_add(call->tools->conversations, call->context->thread,
                    &(Post){.key = key, .text = text, .files = files, .buttons = buttons}, error);
}

const Tool skill_tools[] = {
    {
        .name = "load_skill",
        .description = "Read and follow a skill, the team's way of doing a task, when its description fits the "
                       "request. With `path`, read another of its files.",
        .parameters = "{\"type\": \"object\", \"required\": [\"name\"], \"properties\": {"
                      "\"name\": {\"type\": \"string\"}, \"path\": {\"type\": \"string\"}, \"start_line\": {\"type\": "
                      "\"integer\"}}}",
        .step = "Loading a skill",
        .subject = "name",
        .needs = NEEDS_THREAD,
        .offered_with = OFFER_SKILLS,
        .repeatable = true,
        .run = run_load,
    },
    {
        .name = "draft_skill",
        .description =
            "When asked to keep a way of working for later threads, write it as a skill. SKILL.md has YAML front "
            "matter with `name` (lower-case-with-hyphens) and `description` (what and when), then instructions. "
            "Scripts go in scripts/. Give every file each time. Try its copy in the sandbox, then use propose_skill.",
        .parameters = "{\"type\": \"object\", \"required\": [\"files\"], \"properties\": {"
                      "\"files\": {\"type\": \"array\", \"items\": {\"type\": \"object\", "
                      "\"required\": [\"path\", \"content\"], \"properties\": {"
                      "\"path\": {\"type\": \"string\"}, \"content\": {\"type\": \"string\"}}}}}}",
        .step = "Drafting a skill",
        .needs = NEEDS_THREAD,
        .repeatable = true,
        .run = run_draft,
    },
    {
        .name = "propose_skill",
        .description = "Post a skill, as you last gave it to draft_skill, for an admin to accept.",
        .parameters = "{\"type\": \"object\", \"required\": [\"name\"], \"properties\": {"
                      "\"name\": {\"type\": \"string\"}}}",
        .step = "Proposing a skill",
        .subject = "name",
        .needs = NEEDS_THREAD,
        .repeatable = true,
        .run = run_propose,
    },
    {0},
};
