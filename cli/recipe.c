/* Showing a repository's recipe, and overriding one of its steps. */
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_indented(const char *indent, const char *text)
{
    g_autofree char *whole = g_strchomp(g_strdup(text));
    g_auto(GStrv) lines = g_strsplit(whole, "\n", -1);
    for (char **line = lines; *line; line++)
        output_line(stdout, "%s%s", indent, *line);
}

static void print_step(const json_t *part)
{
    const char *kind = json_get_text(part, "kind", NULL);
    output_line(stdout, "%s%s%s%s, %s %s", json_get_text(part, "step", ""), kind ? " (" : "", kind ?: "",
                kind ? ")" : "", json_get_bool(part, "guessed", false) ? "a guess from" : "from",
                json_get_text(part, "source", ""));
    print_indented("    ", json_get_text(part, "command", ""));
    const char *result = json_get_text(part, "result", NULL);
    if (result)
        output_line(stdout, "    => %s", result);
    print_indented("    | ", json_get_text(part, "output", ""));
}

static void print_table(const json_t *recipe, const char *member, const char *heading, const char *columns)
{
    const json_t *rows = json_object_get(recipe, member);
    if (json_array_size(rows) == 0)
        return;
    putchar('\n');
    if (heading)
        output_line(stdout, "%s", heading);
    bool has_results = json_get_text(json_array_get(rows, 0), "result", NULL);
    g_autofree char *shown = g_strconcat(columns, has_results ? " result" : "", NULL);
    output_table(rows, shown, "");
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_indented("    | ", json_get_text(json_array_get(rows, i), "output", ""));
}

static void print_proof(const json_t *proof)
{
    g_autofree char *time = text_time(json_get_int(proof, "finished_ms", 0));
    output_line(stdout, "Proof: %s, on commit %.7s at %s UTC.", json_get_text(proof, "outcome", ""),
                json_get_text(proof, "commit", ""), time);
    print_indented("", json_get_text(proof, "remark", ""));
    const json_t *problem = json_object_get(proof, "problem");
    g_autoptr(GError) cause = NULL;
    if (json_is_object(problem))
        fail_from_json(&cause, problem);
    g_autofree char *described = cause ? error_describe(cause) : NULL;
    print_indented("", described ?: "");
}

static void print_proof_state(const json_t *recipe)
{
    const json_t *proof = json_object_get(recipe, "proof");
    putchar('\n');
    if (json_is_object(proof))
        print_proof(proof);
    if (json_get_bool(recipe, "proving", false))
        output_line(stdout, "A proof is under way.");
    else
        output_line(stdout, "%s`thimble repo recipe %s --prove` runs it in a clean workspace.",
                    json_is_object(proof) ? "" : "This recipe has not been proved. ",
                    json_get_text(recipe, "repo", ""));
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
    print_proof_state(recipe);
}

static bool prove(Cli *cli, GError **error)
{
    if (json_object_get(cli->args, "step"))
        return fail(error, ERROR_INVALID,
                    "--prove takes no step" NEXT_STEP
                    "Set the step first, then run `thimble repo recipe OWNER/NAME --prove`.");
    json_auto_t *args = json_pack("{s:O, s:b}", "repo", json_object_get(cli->args, "repo"), "wait", true);
    json_auto_t *recipe = cli_call(cli, "repo.prove", args, error);
    if (!recipe)
        return false;
    (cli->json ? output_json : print_recipe)(recipe);
    cli->status = !g_str_equal(json_get_text(json_object_get(recipe, "proof"), "outcome", ""), "passed");
    return true;
}

bool recipe_command(Cli *cli, GError **error)
{
    if (json_get_bool(cli->args, "prove", false))
        return prove(cli, error);
    bool overrides = json_object_get(cli->args, "step");
    json_auto_t *result = cli_call(cli, overrides ? "repo.recipe" : "repo.steps", cli->args, error);
    bool previews = json_get_bool(cli->args, "preview", false);
    if (result)
        (cli->json ? output_json : previews ? output_preview : overrides ? output_rules_version : print_recipe)(result);
    return result != NULL;
}
