/* The admin API, as a page to read and as OpenAPI. */
#include "admin/api.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "packaging/manual/fillers.h"
#include "packaging/manual/format.h"

static const char *const who_may_call[] = {
    [FOR_NOBODY] = "Nobody may call it.",
    [FOR_ANYONE] = "Anyone may call it, without a session.",
    [FOR_SIGNED_IN] = "Anyone who is signed in may call it.",
    [FOR_ADMINS] = "Admins may call it.",
    [FOR_MACHINE] = "Only the `thimble` command may call it, through the control socket. Over HTTP it is refused.",
};

/* In the order of the ARG_ bits. */
static const struct {
    const char *type, *items;
} types[] = {{"string", NULL}, {"integer", NULL},   {"boolean", NULL},
             {"object", NULL}, {"array", "string"}, {"array", "object"}};
G_STATIC_ASSERT(ARG_REQUIRED == 1 << G_N_ELEMENTS(types));

static const ApiArgument *const safeguards =
    ARGUMENTS({"preview", ARG_SWITCH,
               "save nothing, and give the `changes`, the `access` that they add and the `version` in force"},
              {"base_version", ARG_NUMBER,
               "the version of the rules from which the change was made; a later change to the same thing then causes "
               "`conflict`"},
              {"if_version", ARG_NUMBER, "save only if this version of the rules is still in force"});

static bool takes_safeguards(const ApiRoute *route)
{
    return route->edit || route->previews;
}

static char *describe_reply(const ApiRoute *route)
{
    g_autofree char *row = g_strconcat("the reply of ", route->name, NULL);
    return sentence(route->gives ?: route->edit ? "the new `version` of the rules" : NULL, row);
}

static void append_argument_rows(GString *out, const ApiArgument *arguments)
{
    markdown_header(out, "Argument | Type | Meaning");
    for (const ApiArgument *argument = arguments; argument->name; argument++) {
        g_autoptr(GString) type = g_string_new(NULL);
        for (unsigned i = 0; i < G_N_ELEMENTS(types); i++)
            if (argument->type & 1U << i)
                g_string_append_printf(type, types[i].items ? "%sarray of %ss" : "%s%s", type->len ? " or " : "",
                                       types[i].items ?: types[i].type);
        g_string_append(type, argument->type & ARG_REQUIRED ? ", required" : "");
        g_autofree char *meaning = sentence(argument->help, argument->name);
        markdown_row(out, argument->name, type->str, meaning, NULL);
    }
    g_string_append_c(out, '\n');
}

void fill_safeguards(GString *out)
{
    append_argument_rows(out, safeguards);
}

void fill_routes(GString *out)
{
    g_autoptr(GPtrArray) routes = api_routes();
    for (unsigned i = 0; i < routes->len; i++) {
        const ApiRoute *route = routes->pdata[i];
        g_autofree char *about = sentence(route->about, route->name), *reply = describe_reply(route);
        g_string_append_printf(out, "### %s\n\n%s %s%s%s\n\n", route->name, about, who_may_call[route->callers],
                               takes_safeguards(route) ? " It takes the [safeguards](#safeguards)." : "",
                               route->takes_bytes ? " The body is the file's bytes, not JSON." : "");
        if (route->arguments)
            append_argument_rows(out, route->arguments);
        g_string_append(out, "**Reply.** ");
        markdown_paragraph(out, reply);
    }
}

static json_t *argument_schema(const ApiArgument *argument)
{
    json_auto_t *choices = json_array();
    for (unsigned i = 0; i < G_N_ELEMENTS(types); i++)
        if (argument->type & 1U << i)
            json_array_append_new(choices,
                                  json_pack("{s:s, s:o*}", "type", types[i].type, "items",
                                            types[i].items ? json_pack("{s:s}", "type", types[i].items) : NULL));
    json_t *schema =
        json_array_size(choices) == 1 ? json_copy(json_array_get(choices, 0)) : json_pack("{s:O}", "oneOf", choices);
    g_autofree char *meaning = sentence(argument->help, argument->name);
    json_object_set_new(schema, "description", json_string(meaning));
    return schema;
}

static json_t *object_schema(const ApiArgument *arguments)
{
    json_auto_t *properties = json_object(), *required = json_array();
    for (const ApiArgument *argument = arguments; argument && argument->name; argument++) {
        json_object_set_new(properties, argument->name, argument_schema(argument));
        if (argument->type & ARG_REQUIRED)
            json_array_append_new(required, json_string(argument->name));
    }
    return json_pack("{s:s, s:O*, s:O}", "type", "object", "required", json_array_size(required) ? required : NULL,
                     "properties", properties);
}

static json_t *bytes_content(void)
{
    return json_pack("{s:{s:{s:s, s:s}}}", "application/octet-stream", "schema", "type", "string", "format", "binary");
}

/* NULL if the route takes nothing. */
static json_t *request_body(const ApiRoute *route)
{
    if (route->takes_bytes)
        return json_pack("{s:b, s:o}", "required", true, "content", bytes_content());
    if (!route->arguments && !takes_safeguards(route))
        return NULL;
    json_t *schema = object_schema(route->arguments);
    for (const ApiArgument *each = safeguards; takes_safeguards(route) && each->name; each++)
        json_object_set_new(json_object_get(schema, "properties"), each->name, argument_schema(each));
    return json_pack("{s:b, s:{s:{s:o}}}", "required", json_object_get(schema, "required") != NULL, "content",
                     "application/json", "schema", schema);
}

static json_t *operation(const ApiRoute *route)
{
    g_autofree char *about = sentence(route->about, route->name), *reply = describe_reply(route);
    json_t *content = route->gives_bytes ? bytes_content() : json_pack("{s:{s:{}}}", "application/json", "schema");
    json_t *responses = json_pack("{s:{s:s, s:o}, s:{s:s}}", "200", "description", reply, "content", content, "default",
                                  "$ref", "#/components/responses/Refusal");
    return json_pack("{s:s, s:[s%], s:s, s:s, s:s, s:o*, s:o*, s:o}", "operationId", route->name, "tags", route->name,
                     strcspn(route->name, "."), "summary", about, "description", who_may_call[route->callers],
                     "x-callers", api_callers_name(route->callers), "security",
                     route->callers == FOR_ANYONE ? json_array() : NULL, "requestBody", request_body(route),
                     "responses", responses);
}

void fill_openapi_paths(GString *out)
{
    g_autoptr(GPtrArray) routes = api_routes();
    json_auto_t *paths = json_object();
    for (unsigned i = 0; i < routes->len; i++) {
        const ApiRoute *route = routes->pdata[i];
        g_autofree char *path = g_strconcat("/api/", route->name, NULL);
        json_object_set_new(paths, path, json_pack("{s:o}", "post", operation(route)));
    }
    g_autofree char *text = json_dumps(paths, JSON_INDENT(2));
    g_string_append(out, text);
    /* It stands one level deep in its template. */
    text_replace(out, "\n", "\n  ");
}
