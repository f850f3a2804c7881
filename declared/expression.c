#include "declared/expression.h"

#include <math.h>

#include "declared/document.h"

enum { MAX_DEPTH = 40, MAX_FILLED_VALUES = 2000 };

/* Values are JSON, and NULL is unknown. A secret or a variable is its mark: false, and equal to the empty text. */
typedef struct {
    const char *at;
    const json_t *contexts;
    int depth;
    bool malformed;
} Parser;

static bool is_absent(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && (g_str_equal(text, SECRET_MARK) || g_str_equal(text, UNKNOWN_MARK));
}

static Truth truth_of(const json_t *value)
{
    if (!value)
        return TRUTH_UNKNOWN;
    if (json_is_string(value))
        return json_string_length(value) > 0 && !is_absent(value);
    return json_is_number(value) ? json_number_value(value) != 0 : !json_is_null(value) && !json_is_false(value);
}

static char *text_of(const json_t *value)
{
    if (json_is_number(value))
        return g_strdup_printf("%.15g", json_number_value(value));
    return g_strdup(json_is_null(value) ? "" : scalar_text(value) ?: UNKNOWN_MARK);
}

static double number_of(const json_t *value)
{
    if (json_is_number(value))
        return json_number_value(value);
    if (!json_is_string(value) || is_absent(value))
        return json_is_object(value) || json_is_array(value) ? NAN : (double)json_is_true(value);
    char *end;
    double number = g_ascii_strtod(json_string_value(value), &end);
    return *end ? NAN : number;
}

/* Negative, zero or positive; NAN for values that have no order. */
static double order_of(const json_t *left, const json_t *right)
{
    if (json_is_string(left) && json_is_string(right))
        return g_ascii_strcasecmp(is_absent(left) ? "" : json_string_value(left),
                                  is_absent(right) ? "" : json_string_value(right));
    return left == right ? 0 : number_of(left) - number_of(right);
}

static bool take(Parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " \t\n");
    if (strncmp(parser->at, token, strlen(token)) != 0)
        return false;
    parser->at += strlen(token);
    return true;
}

static char *take_name(Parser *parser)
{
    const char *start = parser->at;
    while (g_ascii_isalnum(*parser->at) || *parser->at == '_' || *parser->at == '-')
        parser->at++;
    parser->malformed |= parser->at == start;
    return g_strndup(start, parser->at - start);
}

static json_t *member_of(json_t *value, const char *name)
{
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (g_ascii_strcasecmp(key, name) == 0)
            return json_incref(member);
    /* No cache is ever restored here. */
    if (g_str_equal(name, "cache-hit"))
        return json_null();
    if (json_is_array(value) && g_ascii_isdigit(*name))
        return json_incref(json_array_get(value, g_ascii_strtoull(name, NULL, 10)) ?: json_null());
    if (json_is_array(value))
        return json_array_size(value) == 0 ? json_array() : NULL;
    return !value || is_absent(value) || json_object_get(value, "*") ? NULL : json_null();
}

static json_t *call_format(const json_t *args)
{
    g_autofree char *pattern = text_of(json_array_get(args, 0));
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = pattern; *at && out->len <= EXPRESSION_MAX_TEXT; at++) {
        if (at[0] == '{' && g_ascii_isdigit(at[1]) && at[2] == '}') {
            g_autofree char *text = text_of(json_array_get(args, at[1] - '0' + 1));
            g_string_append(out, text);
            at += 2;
        } else {
            g_string_append_c(out, *at);
            at += (*at == '{' || *at == '}') && at[1] == *at;
        }
    }
    return out->len <= EXPRESSION_MAX_TEXT ? json_text(out->str) : NULL;
}

static json_t *call_join(const json_t *items, const char *separator)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(items) && out->len <= EXPRESSION_MAX_TEXT; i++) {
        g_autofree char *text = text_of(json_array_get(items, i));
        g_string_append_printf(out, "%s%s", i ? separator : "", text);
    }
    return json_is_array(items) && out->len <= EXPRESSION_MAX_TEXT ? json_text(out->str) : NULL;
}

static json_t *call_search(const char *name, const json_t *whole, const json_t *part)
{
    for (size_t i = 0; i < json_array_size(whole); i++)
        if (order_of(json_array_get(whole, i), part) == 0)
            return json_true();
    g_autofree char *whole_text = text_of(whole), *part_text = text_of(part);
    g_autofree char *text = g_ascii_strdown(whole_text, -1), *sought = g_ascii_strdown(part_text, -1);
    if (g_str_equal(name, "contains"))
        return json_boolean(strstr(text, sought));
    return json_boolean(g_str_equal(name, "startswith") ? g_str_has_prefix(text, sought)
                                                        : g_str_has_suffix(text, sought));
}

static json_t *call(const char *name, const json_t *args)
{
    const json_t *first = json_array_get(args, 0), *second = json_array_get(args, 1);
    if (MATCHES(name, "^(success|always|failure|cancelled)$"))
        return json_boolean(*name == 's' || *name == 'a');
    if (second && MATCHES(name, "^(contains|startswith|endswith)$"))
        return call_search(name, first, second);
    if (first && g_str_equal(name, "format"))
        return call_format(args);
    if (g_str_equal(name, "join"))
        return call_join(first, json_string_value(second) ?: ",");
    if (json_is_string(first) && g_str_equal(name, "fromjson"))
        return json_parse(json_string_value(first), json_string_length(first), NULL);
    return NULL;
}

static json_t *parse_or(Parser *parser);

static json_t *parse_call(Parser *parser, const char *name)
{
    json_auto_t *args = json_array();
    bool known = true;
    while (!parser->malformed && !take(parser, ")")) {
        json_t *argument = parse_or(parser);
        known &= json_array_append_new(args, argument) == 0;
        take(parser, ",");
    }
    return known ? call(name, args) : NULL;
}

static json_t *parse_string(Parser *parser)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *parser->at; parser->at++) {
        if (*parser->at == '\'' && *++parser->at != '\'')
            return json_text(text->str);
        g_string_append_c(text, *parser->at);
    }
    parser->malformed = true;
    return NULL;
}

static json_t *parse_primary(Parser *parser)
{
    if (take(parser, "'"))
        return parse_string(parser);
    if (take(parser, "(")) {
        json_t *inner = parse_or(parser);
        parser->malformed |= !take(parser, ")");
        return inner;
    }
    if (g_ascii_isdigit(parser->at[*parser->at == '-']))
        return json_real(g_ascii_strtod(parser->at, (char **)&parser->at));
    g_autofree char *written = take_name(parser);
    g_autofree char *name = g_ascii_strdown(written, -1);
    if (take(parser, "("))
        return parse_call(parser, name);
    if (g_str_equal(name, "secrets") || g_str_equal(name, "vars")) {
        if (take(parser, "."))
            g_free(take_name(parser));
        return json_string(*name == 's' ? SECRET_MARK : UNKNOWN_MARK);
    }
    if (MATCHES(name, "^(true|false|null)$"))
        return *name == 'n' ? json_null() : json_boolean(*name == 't');
    return json_incref(json_object_get(parser->contexts, name));
}

static json_t *parse_operand(Parser *parser)
{
    int negations = 0;
    while (take(parser, "!"))
        negations++;
    json_auto_t *value = parse_primary(parser);
    while (!parser->malformed) {
        g_autofree char *name = NULL;
        if (take(parser, ".")) {
            name = take(parser, "*") ? g_strdup("*") : take_name(parser);
        } else if (take(parser, "[")) {
            json_auto_t *index = parse_or(parser);
            name = text_of(index);
            parser->malformed |= !take(parser, "]");
        } else {
            break;
        }
        json_auto_t *outer = json_steal(&value);
        value = expression_is_resolved(name) ? member_of(outer, name) : NULL;
    }
    return value && negations ? json_boolean((int)truth_of(value) != negations % 2) : json_steal(&value);
}

static json_t *parse_comparison(Parser *parser)
{
    static const char *const signs[] = {"==", "!=", "<=", ">=", "<", ">"};
    json_auto_t *left = parse_operand(parser);
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (!take(parser, signs[i]))
            continue;
        json_auto_t *right = parse_operand(parser);
        if (!left || !right)
            return NULL;
        double order = order_of(left, right);
        const bool results[] = {order == 0, !(order == 0), order <= 0, order >= 0, order<0, order> 0};
        return json_boolean(results[i]);
    }
    return json_steal(&left);
}

/* Both operators give one of their operands: the first whose truth is `decisive`, or else the last. After an unknown
 * operand only `x && false` can be told. */
static json_t *parse_chain(Parser *parser, const char *sign, Truth decisive, json_t *(*parse_part)(Parser *))
{
    json_t *value = parse_part(parser);
    while (!parser->malformed && take(parser, sign)) {
        json_auto_t *next = parse_part(parser);
        if (value ? truth_of(value) != decisive : decisive == TRUTH_FALSE && truth_of(next) == TRUTH_FALSE) {
            json_decref(value);
            value = json_steal(&next);
        }
    }
    return value;
}

static json_t *parse_and(Parser *parser)
{
    return parse_chain(parser, "&&", TRUTH_FALSE, parse_comparison);
}

static json_t *parse_or(Parser *parser)
{
    parser->malformed |= ++parser->depth > MAX_DEPTH;
    json_t *value = parser->malformed ? NULL : parse_chain(parser, "||", TRUTH_TRUE, parse_and);
    parser->depth--;
    return value;
}

/* Evaluates from `*at` up to `end`, which is "}}" or empty, and moves past it. */
static json_t *evaluate(const char **at, const char *end, const json_t *contexts)
{
    Parser parser = {*at, contexts};
    json_auto_t *value = parse_or(&parser);
    if (!parser.malformed && take(&parser, end) && (*end || !*parser.at)) {
        *at = parser.at;
        return json_steal(&value);
    }
    const char *close = *end ? strstr(*at, end) : NULL;
    *at = close ? close + strlen(end) : *at + strlen(*at);
    return NULL;
}

char *expression_fill(const char *text, const json_t *contexts)
{
    g_autoptr(GString) out = g_string_new(NULL);
    bool fits = strlen(text) <= EXPRESSION_MAX_TEXT;
    for (const char *open; fits && (open = strstr(text, "${{")); fits = out->len <= EXPRESSION_MAX_TEXT) {
        g_string_append_len(out, text, open - text);
        text = open + 3;
        json_auto_t *value = evaluate(&text, "}}", contexts);
        g_autofree char *filled = text_of(value);
        g_string_append(out, filled);
    }
    return fits ? g_strconcat(out->str, text, NULL) : g_strdup(UNKNOWN_MARK);
}

static json_t *fill_text(const char *text, const json_t *contexts)
{
    const char *at = text + strspn(text, " \n");
    if (g_str_has_prefix(at, "${{") && strlen(at) <= EXPRESSION_MAX_TEXT) {
        at += 3;
        json_auto_t *value = evaluate(&at, "}}", contexts);
        if (value && !json_is_number(value) && !at[strspn(at, " \n")])
            return json_steal(&value);
    }
    g_autofree char *filled = expression_fill(text, contexts);
    return json_text(filled);
}

typedef struct {
    const json_t *contexts;
    int room;
} Filling;

static json_t *fill_value(json_t *value, void *data)
{
    Filling *filling = data;
    if (--filling->room < 0)
        return json_string(UNKNOWN_MARK);
    if (!json_is_string(value) || !strstr(json_string_value(value), "${{"))
        return NULL;
    json_t *filled = fill_text(json_string_value(value), filling->contexts);
    filling->room -= (int)(json_weight(filled) >> 8);
    return filled;
}

json_t *expression_fill_value(json_t *value, const json_t *contexts)
{
    return json_map(value, fill_value, &(Filling){contexts, MAX_FILLED_VALUES});
}

Truth expression_condition(const json_t *condition, const json_t *contexts)
{
    const char *text = json_string_value(condition);
    if (!text)
        return !json_is_false(condition);
    if (strlen(text) > EXPRESSION_MAX_TEXT)
        return TRUTH_UNKNOWN;
    const char *open = strstr(text, "${{");
    const char *at = open ? open + 3 : text;
    json_auto_t *value = evaluate(&at, open ? "}}" : "", contexts);
    /* Beside other text an expression makes a string, which is not what its writer meant. */
    return at[strspn(at, " \n")] || (open && open != text + strspn(text, " \n")) ? TRUTH_UNKNOWN : truth_of(value);
}

bool expression_is_resolved(const char *text)
{
    return !strpbrk(text, UNKNOWN_MARK SECRET_MARK);
}
