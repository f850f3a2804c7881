#include "base/error.h"
#include "base/json.h"
#include "bot/skills/bundle.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_warning(const json_t *skill)
{
    if (json_get_text(skill, "warning", NULL))
        output_line(stdout, "%s: %s", json_get_text(skill, "name", ""), json_get_text(skill, "warning", ""));
}

static void print_skills(const json_t *skills)
{
    output_table(skills, "name state agents digest description", "There are no skills yet. Use `thimble skill add`.");
    for (size_t i = 0; i < json_array_size(skills); i++)
        print_warning(json_array_get(skills, i));
}

static void print_earlier(const json_t *skills)
{
    output_table(skills, "name digest created_ms description", "No skill has been replaced or removed.");
}

static void print_active(const json_t *skill)
{
    g_autofree char *agents = output_plain(json_object_get(skill, "agents"));
    output_line(stdout, "The skill %s is in effect for: %s", json_get_text(skill, "name", ""),
                *agents ? agents : "no agent");
    print_warning(skill);
}

static void print_file(const json_t *file)
{
    output_line(stdout, "%s", json_get_text(file, "text", "It is not text."));
    if (g_str_equal(json_get_text(file, "path", ""), SKILL_FILE))
        output_table(json_object_get(file, "files"), "path size executable", "");
}

static void print_removed(const json_t *result G_GNUC_UNUSED)
{
    output_line(stdout, "Removed.");
}

/* The command reads the folder, with its user's own rights: the service opens no path that a caller names. */
static bool upload_folder(json_t *args, GError **error)
{
    if (json_object_get(args, "repo"))
        return true;
    if (json_object_get(args, "ref"))
        return fail(error, ERROR_INVALID, "--ref needs --repo");
    g_autofree char *named = bundle_folder_of(json_get_text(args, "path", ""));
    g_autofree char *folder = g_canonicalize_filename(named, NULL);
    g_autoptr(Bundle) bundle = bundle_read_folder(folder, error);
    if (!bundle)
        return false;
    json_object_del(args, "path");
    json_object_set_new(args, "source", json_text(folder));
    json_object_set_new(args, "files", bundle_to_json(bundle));
    return true;
}

const CliCommand skill_commands[] = {
    {"skill add", OPERANDS({"path", OPERAND_REQUIRED, "PATH"}),
     "add or update a skill from the folder that holds its SKILL.md",
     OPTIONS({"repo", OPTION_TEXT, "OWNER/NAME", "PATH is in this granted repository"},
             {"ref", OPTION_TEXT, "REF", "at this branch, tag or commit, not the default branch"},
             {"agent", OPTION_TEXT, "NAME", "for this agent, not the default one"},
             {"replaces", OPTION_TEXT, "DIGEST", "only if this is the skill that it would replace"},
             {"preview", OPTION_FLAG, NULL, "only show which files would change"}),
     .route = "skill.add", .prepare = upload_folder, .print = print_active},
    {"skill list", .summary = "list the skills, and the drafts that agents wrote", .route = "skill.list",
     .print = print_skills},
    {"skill show", OPERANDS({"digest", OPERAND_REQUIRED, "DIGEST"}, {"path", OPERAND_OPTIONAL, "PATH"}),
     "print SKILL.md or another of a skill's files", .route = "skill.show", .print = print_file},
    {"skill accept", OPERANDS({"digest", OPERAND_REQUIRED, "DIGEST"}), "let a draft take effect",
     .route = "skill.accept", .print = print_active},
    {"skill earlier", .summary = "list the skills that were replaced or removed", .route = "skill.earlier",
     .print = print_earlier},
    {"skill restore", OPERANDS({"digest", OPERAND_REQUIRED, "DIGEST"}), "put an earlier skill back",
     .route = "skill.restore", .print = print_active},
    {"skill discard", OPERANDS({"digest", OPERAND_REQUIRED, "DIGEST"}), "delete a draft or an earlier skill",
     .route = "skill.remove", .print = print_removed},
    {"skill remove", OPERANDS({"name", OPERAND_REQUIRED, "NAME"}), "take a skill away from every agent",
     .route = "skill.remove", .print = print_removed},
    {0},
};
