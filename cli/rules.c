#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "bot/config/rules_file.h"
#include "cli/cli.h"
#include "cli/output.h"

enum { MAX_RULES_FILE = 4 << 20 };

static void print_versions(const json_t *versions)
{
    output_table(versions, "version created_ms actor summary", "");
}

static void print_changes(const json_t *changes)
{
    output_table(changes, "path before after", "They are the same.");
}

static void print_restored(const json_t *result)
{
    output_rules_version(result);
    output_access(result);
}

static bool read_document(json_t *args, GError **error)
{
    const char *path = json_get_text(args, "file", "");
    g_autoptr(GBytes) content = file_read(g_str_equal(path, "-") ? "/dev/stdin" : path, MAX_RULES_FILE, error);
    if (!content)
        return false;
    return json_object_set_new(args, "document", rules_file_parse(content, error)) == 0 ||
           fail_prefix(error, "%s", path);
}

const CliCommand rules_commands[] = {
    {"rules export", OPERANDS({"version", OPERAND_OPTIONAL, "VERSION"}), "print the rules as one JSON document",
     .route = "rules.export", .print = output_json},
    {"rules apply", OPERANDS({"file", OPERAND_REQUIRED, "FILE"}), "replace them with a document; - is standard input",
     .route = "rules.apply", .writes_rules = true, .prepare = read_document},
    {"rules versions", .summary = "list who changed them, and how", .route = "rules.versions", .print = print_versions},
    {"rules compare", OPERANDS({"from", OPERAND_OPTIONAL, "FROM"}, {"to", OPERAND_OPTIONAL, "TO"}),
     "compare two versions; the last two by default", .route = "rules.compare", .print = print_changes},
    {"rules restore", OPERANDS({"version", OPERAND_REQUIRED, "VERSION"}), "make an earlier version the current one",
     OPTIONS({"with-access", OPTION_FLAG, NULL, "also bring back the access that was revoked since"}),
     .route = "rules.restore", .writes_rules = true, .print = print_restored},
    {"rules undo", OPERANDS({"version", OPERAND_REQUIRED, "VERSION"}), "take back one version's change, and no other",
     OPTIONS({"with-access", OPTION_FLAG, NULL, "also bring back the access that it took away"}), .route = "rules.undo",
     .writes_rules = true, .print = print_restored},
    {0},
};
