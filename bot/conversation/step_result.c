#include "bot/conversation/step_result.h"

#include "base/error.h"
#include "base/text.h"

StepResult *step_result_parse(int64_t step, json_t *stored, GError **error)
{
    const char *notices = NULL, *output = NULL;
    json_t *images = NULL, *refusal = NULL;
    int failed = 0;
    json_error_t problem;
    if (json_unpack_ex(stored, &problem, 0, "{s:s, s:s, s:o, s:b, s?o}", "notices", &notices, "output", &output,
                       "images", &images, "failed", &failed, "refusal", &refusal) < 0)
        return or_null(fail(error, ERROR_FAILED, "the stored result of a step is damaged: %s", problem.text));
    StepResult *result = g_new(StepResult, 1);
    *result = (StepResult){step, g_strdup(notices), g_strdup(output), json_incref(images), failed, NULL};
    if (refusal)
        fail_from_json(&result->refusal, refusal);
    return result;
}

void step_result_free(StepResult *result)
{
    if (!result)
        return;
    g_free(result->notices);
    g_free(result->output);
    json_decref(result->images);
    g_clear_error(&result->refusal);
    g_free(result);
}

char *step_result_text(const StepResult *result)
{
    g_autofree char *refusal = result->refusal ? error_describe(result->refusal) : NULL;
    const char *parts[] = {result->notices, result->output, refusal};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!text_is_empty(parts[i]))
            g_string_append_printf(text, "%s%s", text->len ? "\n" : "", parts[i]);
    if (text->len == 0)
        g_string_append(text, "(no output)");
    return g_string_free(text, FALSE);
}
