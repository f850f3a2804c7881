#include "declared/gitlab/conditions.h"

#include "declared/document.h"
#include "declared/gitlab/patterns.h"

enum { MAX_CONDITION = 4000, MAX_NESTING = 20, MATCH_COST = 4000 };

static Truth truth_of(bool holds)
{
    return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

static Truth both(Truth one, Truth other)
{
    return one == TRUTH_FALSE || other == TRUTH_FALSE ? TRUTH_FALSE : MAX(one, other);
}

static Truth opposite(Truth truth)
{
    return truth == TRUTH_UNKNOWN ? truth : truth_of(truth == TRUTH_FALSE);
}

static Truth either(Truth one, Truth other)
{
    return opposite(both(opposite(one), opposite(other)));
}

typedef struct {
    const char *at;
    const json_t *variables;
    int nesting;
    bool is_malformed;
} Parse;

static bool accept(Parse *parse, const char *token)
{
    parse->at += strspn(parse->at, " \t\n");
    bool found = g_str_has_prefix(parse->at, token);
    parse->at += found ? strlen(token) : 0;
    return found;
}

/* NULL for null. A pattern keeps its slashes, as it does in a variable. */
static char *read_operand(Parse *parse)
{
    if (accept(parse, "null"))
        return NULL;
    g_autofree char *token =
        CAPTURE(parse->at, "\\A(\\$\\w+|\\$\\{\\w+\\}|\"[^\"]*\"|'[^']*'|/(?:\\\\.|[^/\\\\])*+/[ismU]*)");
    parse->is_malformed |= !token;
    if (!token)
        return NULL;
    parse->at += strlen(token);
    if (*token != '$')
        return *token == '/' ? g_steal_pointer(&token) : g_strndup(token + 1, strlen(token) - 2);
    g_autofree char *name = CAPTURE(token, "(\\w+)");
    return g_strdup(gitlab_variable(parse->variables, name));
}

static Truth matches(const char *text, const char *written)
{
    g_autofree char *pattern = CAPTURE(written, "\\A/(.*)/[ismU]*\\z");
    if (!pattern)
        return truth_of(written && text && strstr(written, text));
    /* RE2 takes linear time, and PCRE needs a limit to come near that. */
    g_autofree char *limited = g_strconcat("(*LIMIT_MATCH=2000)", pattern, NULL);
    g_autoptr(GRegex) regex = g_regex_new(limited, strchr(strrchr(written, '/'), 'i') ? G_REGEX_CASELESS : 0, 0, NULL);
    return regex ? truth_of(g_regex_match(regex, text ?: "", 0, NULL)) : TRUTH_UNKNOWN;
}

static Truth read_either(Parse *parse);

static Truth read_term(Parse *parse)
{
    bool negated = accept(parse, "!");
    if (accept(parse, "(")) {
        parse->is_malformed |= ++parse->nesting > MAX_NESTING;
        Truth inner = parse->is_malformed ? TRUTH_UNKNOWN : read_either(parse);
        parse->is_malformed |= !accept(parse, ")");
        parse->nesting--;
        return negated ? opposite(inner) : inner;
    }
    g_autofree char *left = read_operand(parse);
    bool differs = accept(parse, "!="), fails = accept(parse, "!~");
    bool compares = differs || accept(parse, "=="), searches = fails || accept(parse, "=~");
    g_autofree char *right = compares || searches ? read_operand(parse) : NULL;
    Truth truth = !expression_is_resolved(left ?: "") || !expression_is_resolved(right ?: "") ? TRUTH_UNKNOWN
                  : compares ? truth_of(g_strcmp0(left, right) == 0)
                  : searches ? matches(left, right)
                             : truth_of(!text_is_empty(left));
    return negated != (differs || fails) ? opposite(truth) : truth;
}

static Truth read_either(Parse *parse)
{
    Truth any = TRUTH_FALSE;
    do {
        Truth all = read_term(parse);
        while (!parse->is_malformed && accept(parse, "&&"))
            all = both(all, read_term(parse));
        any = either(any, all);
    } while (!parse->is_malformed && accept(parse, "||"));
    return any;
}

Truth gitlab_condition(const char *text, const json_t *variables)
{
    Parse parse = {text, variables, .is_malformed = strlen(text) > MAX_CONDITION};
    Truth truth = parse.is_malformed ? TRUTH_UNKNOWN : read_either(&parse);
    return parse.is_malformed || parse.at[strspn(parse.at, " \t\n")] ? TRUTH_UNKNOWN : truth;
}

static Truth any_exists(Reader *reader, json_t *exists, const json_t *variables)
{
    json_auto_t *patterns = document_list(DIG(exists, "paths") ?: exists);
    Truth any = DIG(exists, "project") ? TRUTH_UNKNOWN : TRUTH_FALSE;
    for (size_t i = 0; i < json_array_size(patterns) && any != TRUTH_TRUE && reader_spend(reader, MATCH_COST); i++) {
        g_autofree char *pattern = gitlab_fill(scalar_text(json_array_get(patterns, i)) ?: "", variables);
        g_autofree char *whole = g_strconcat(pattern, g_str_has_suffix(pattern, "/") ? "**" : "", NULL);
        g_auto(GStrv) found = gitlab_find_files(reader, whole, true);
        any = either(any, expression_is_resolved(pattern) ? truth_of(found[0]) : TRUTH_UNKNOWN);
    }
    return any;
}

static Truth costly_condition(Reader *reader, const json_t *condition, const json_t *variables)
{
    const char *text = scalar_text(condition) ?: "";
    return reader_spend(reader, 200 + 20 * strlen(text)) ? gitlab_condition(text, variables) : TRUTH_UNKNOWN;
}

json_t *gitlab_find_rule(Reader *reader, const json_t *rules, const json_t *variables)
{
    json_auto_t *list = document_list((json_t *)rules);
    size_t index;
    json_t *rule;
    json_array_foreach (list, index, rule) {
        Truth truth = DIG(rule, "if") ? costly_condition(reader, DIG(rule, "if"), variables) : TRUTH_TRUE;
        if (truth != TRUTH_FALSE && DIG(rule, "exists"))
            truth = both(truth, any_exists(reader, DIG(rule, "exists"), variables));
        truth = both(truth, DIG(rule, "changes") ? TRUTH_UNKNOWN : TRUTH_TRUE);
        bool withholds = MATCHES(json_get_text(rule, "when", ""), "^(never|manual)$");
        if (truth == TRUTH_TRUE || (truth == TRUTH_UNKNOWN && !withholds))
            return rule;
    }
    return NULL;
}

static Truth names_pipeline(const char *written, const json_t *variables)
{
    g_autofree char *ref = CAPTURE(written, "\\A(.*?)(?:@[\\w./-]+)?\\z");
    const char *branch = json_get_text(variables, "CI_COMMIT_BRANCH", NULL);
    bool named = ref && (branch ? MATCHES(ref, "^(branches|pushes)$") || (*ref == '/' && matches(branch, ref))
                                : g_str_equal(ref, "merge_requests"));
    return named && !g_str_equal(ref, written) ? TRUTH_UNKNOWN : truth_of(named);
}

/* `only` wants each of its keys to hold, and `except` any. */
static Truth policy_holds(Reader *reader, json_t *policy, bool wants_all, const json_t *variables)
{
    json_auto_t *refs = document_list(json_is_object(policy) ? DIG(policy, "refs") : policy);
    json_auto_t *conditions = document_list(DIG(policy, "variables"));
    Truth (*join)(Truth, Truth) = wants_all ? both : either;
    Truth by_ref = TRUTH_FALSE, by_variable = TRUTH_FALSE, holds = truth_of(wants_all);
    for (size_t i = 0; i < json_array_size(refs) && reader_spend(reader, MATCH_COST); i++)
        by_ref = either(by_ref, names_pipeline(scalar_text(json_array_get(refs, i)) ?: "", variables));
    for (size_t i = 0; i < json_array_size(conditions); i++)
        by_variable = either(by_variable, costly_condition(reader, json_array_get(conditions, i), variables));
    holds = json_array_size(refs) > 0 ? join(holds, by_ref) : holds;
    holds = json_array_size(conditions) > 0 ? join(holds, by_variable) : holds;
    return DIG(policy, "changes") || DIG(policy, "kubernetes") ? join(holds, TRUTH_UNKNOWN) : holds;
}

bool gitlab_only_admits(Reader *reader, const json_t *job, const json_t *variables)
{
    return policy_holds(reader, DIG(job, "only"), true, variables) != TRUTH_FALSE &&
           policy_holds(reader, DIG(job, "except"), false, variables) != TRUTH_TRUE;
}
