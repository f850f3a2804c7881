#include "bot/skills/front_matter.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"

#define SKILL(lines) "---\nname: vat\n" lines "\n---\nBody\n"

typedef struct {
    const char *name, *text;
    const char *description, *cause; /* one of them */
} Row;

static const Row rows[] = {
    {"/skill/hash", SKILL("description: Posts to #releases daily."), .cause = "for a comment"},
    {"/skill/hash-after-accents", SKILL("description: Écrit à\n  l'équipe #paie"), .cause = "line 4"},
    {"/skill/hash-first", SKILL("description: #releases posts"), .cause = "for a comment"},
    {"/skill/hash-in-quotes", SKILL("description: \"To #releases\" # why"), .description = "To #releases"},
    {"/skill/hash-in-a-word", SKILL("description: For C#\n# A comment"), .description = "For C#"},
    {"/skill/tag", SKILL("description: !important for tax"), .cause = "first word"},
    {"/skill/anchor", SKILL("description: &co invoices"), .cause = "first word"},
    {"/skill/mark-in-quotes", SKILL("description: '!important'"), .description = "!important"},
    {"/skill/twice", SKILL("description: Old\nDescription: New"), .cause = "twice"},
    {"/skill/hint", SKILL("argument-hint: [net] [rate]\ndescription: Adds"), .description = "Adds"},
    {"/skill/tab-elsewhere", SKILL("description: Adds\nmetadata:\n\tteam: a\n\tname: b"), .description = "Adds"},
    {"/skill/tab-in-its-own", SKILL("description: >\n\tAdds"), .cause = "no tab"},
    {"/skill/blank-line-first", "\n \n" SKILL("description: Adds"), .description = "Adds"},
    {"/skill/capitals", "---\nName: vat\nDescription: Adds\n---", .description = "Adds"},
    {"/skill/no-break-space", "---\nname:\u00a0vat\ndescription:\u00a0Adds\n---", .description = "Adds"},
    {"/skill/colon", SKILL("other: 1\ndescription: Use when: asked"), .cause = "line 4 is not valid YAML"},
    {"/skill/colours", SKILL("description: \033[32mAdds"), .cause = "control character"},
    {"/skill/list", SKILL("description: [draft]"), .cause = "list or a table"},
    {"/skill/no-name", "---\ntitle: vat\ndescription: Adds\n---", .cause = "has no `name`"},
};

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    json_auto_t *skill = front_matter_read(row->text, &error);
    g_autofree char *refusal = error ? error_describe(error) : g_strdup("");
    g_assert_cmpstr(json_get_text(skill, "description", NULL), ==, row->description);
    g_assert_true(row->cause ? strstr(refusal, row->cause) != NULL
                             : g_str_equal(json_get_text(skill, "name", ""), "vat"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    return g_test_run();
}
