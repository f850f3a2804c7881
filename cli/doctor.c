#include <stdlib.h>

#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_check(const json_t *check)
{
    const json_t *problem = json_object_get(check, "problem");
    const char *title = json_get_text(check, "title", "");
    if (json_get_bool(check, "ok", false))
        output_line(stdout, "ok      %s: %s", title, json_get_text(check, "detail", ""));
    else
        output_line(stdout, "%-7s %s: %s\n        Next: %s",
                    json_get_bool(check, "untouched", false) ? "to do" : "FAILED", title,
                    json_get_text(problem, "reason", ""), json_get_text(problem, "next", ""));
}

/* Failed checks are what a report is for, so they do not fail the command. */
static bool write_report(Cli *cli, GError **error)
{
    json_auto_t *report = cli_call(cli, "doctor.report", cli->args, error);
    if (report)
        output_json(report);
    return report != NULL;
}

static bool doctor(Cli *cli, GError **error)
{
    if (json_get_bool(cli->args, "report", false))
        return write_report(cli, error);
    json_auto_t *checks = cli_call(cli, "doctor.run", cli->args, error);
    for (size_t i = 0; i < json_array_size(checks); i++) {
        if (!json_get_bool(json_array_get(checks, i), "ok", false))
            cli->status = EXIT_FAILURE;
        if (!cli->json)
            print_check(json_array_get(checks, i));
    }
    if (checks && cli->json)
        output_json(checks);
    else if (checks && cli->service)
        output_line(stdout, "\nThe service is not running; these checks used this command's own environment.");
    return checks != NULL;
}

const CliCommand doctor_commands[] = {
    {"doctor", OPERANDS({"check", OPERAND_OPTIONAL, "CHECK"}),
     "test storage, Slack, the forge, the model and the sandbox",
     OPTIONS({"report", OPTION_FLAG, NULL, "print what a bug report needs, with no secret or message text"}),
     .run = doctor},
    {0},
};
