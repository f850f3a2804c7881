/* A workflow step's text: its expressions, and the shell around them. */
#include "declared/expression.h"
#include "declared/job.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    json_auto_t *contexts = job_contexts("pull_request");
    json_auto_t *condition = json_text(text);
    expression_condition(condition, contexts);
    g_autofree char *filled = expression_fill(text, contexts);
    assert_utf8(filled);
    g_assert_true(strstr(text, "${{") || strlen(text) > EXPRESSION_MAX_TEXT || g_str_equal(filled, text));
    /* Statements are pieces of the script, in its order. */
    g_autoptr(GPtrArray) statements = shell_split(text);
    const char *rest = text;
    for (guint i = 0; i < statements->len; i++) {
        const Statement *statement = statements->pdata[i];
        assert_utf8(statement->text);
        rest = strstr(rest, statement->text);
        g_assert_nonnull(rest);
        rest += strlen(statement->text);
    }
    return 0;
}
