#include "bot/config/rules_file.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

json_t *rules_file_parse(GBytes *content, GError **error)
{
    g_autofree char *text = text_from_saved_file(content, error);
    if (!text || !json_check_count(text, strlen(text), error))
        return NULL;
    json_error_t problem;
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (document)
        return document;
    fail(error, ERROR_INVALID, "line %d: %s", problem.line, problem.text);
    /* The message quotes the character, which may look like a plain one, or like nothing. */
    if (json_error_code(&problem) == json_error_invalid_syntax && !g_str_is_ascii(problem.text))
        fail_next_step(error, "Look there for a curly quote, a no-break space or an invisible character.");
    return NULL;
}
