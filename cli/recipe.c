/* Showing a repository's recipe, and overriding one of its steps. */
#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_step(const json_t *part)
{
    const char *kind = json_get_text(part, "kind", NULL);
    output_line(stdout, "%s%s%s%s, %s %s", json_get_text(part, "step", ""), kind ? " (" : "", kind ?: "",
                kind ? ")" : "", json_get_bool(part, "guessed", false) ? "a guess from" : "from",
                json_get_text(part, "source", ""));
    g_auto(GStrv) lines = g_strsplit(json_get_text(part, "command", ""), "\n", -1);
    for (char **line = lines; *line; line++)
        output_line(stdout, "    %s", *line);
}

static void print_table(const json_t *recipe, const char *member, const char *heading, const char *columns)
{
    const json_t *rows = json_object_get(recipe, member);
    if (json_array_size(rows) == 0)
        return;
    putchar('\n');
    if (heading)
        output_line(stdout, "%s", heading);
    output_table(rows, columns, "");
}

static void print_recipe(const json_t *recipe)
{
    const json_t *steps = json_object_get(recipe, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        print_step(json_array_get(steps, i));
    if (json_array_size(steps) == 0)
        output_line(stdout, "No step is declared or implied. Set one with `thimble repo recipe %s STEP COMMAND`.",
                    json_get_text(recipe, "repo", ""));
    print_table(recipe, "toolchains", NULL, "tool version source");
    print_table(recipe, "services", NULL, "service version port source");
    print_table(recipe, "packages", NULL, "package source");
    print_table(recipe, "not_run", "Jobs that are not run:", "subject source reason");
    print_table(recipe, "notes", "Not followed:", "subject source reason");
}

bool recipe_command(Cli *cli, GError **error)
{
    bool overrides = json_object_get(cli->args, "step");
    json_auto_t *result = cli_call(cli, overrides ? "repo.recipe" : "repo.steps", cli->args, error);
    if (result)
        (cli->json ? output_json : overrides ? output_rules_version : print_recipe)(result);
    return result != NULL;
}
