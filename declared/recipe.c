#include "declared/recipe.h"

#include <limits.h>
#include <stddef.h>

#include "base/error.h"
#include "base/json.h"

/* One table for each struct says how to free, write and parse it. */
typedef enum { TEXT, TEXTS, NUMBER, FLAG, ENV, LIST } FieldType;

typedef struct Shape Shape;

typedef struct {
    const char *name;
    size_t offset;
    FieldType type;
    int most;          /* of a NUMBER */
    const Shape *item; /* of a LIST */
} Field;

struct Shape {
    size_t size;
    GDestroyNotify free;
    Field fields[16]; /* with room for an empty one at the end */
};

#define FIELD(Struct, member, ...) \
    { \
#member, offsetof(Struct, member), .type = __VA_ARGS__ \
    }
#define ORIGIN(Struct) FIELD(Struct, origin.file, TEXT), FIELD(Struct, origin.line, NUMBER, INT_MAX)
#define AT(Type, value, field) (*(Type *)((char *)(value) + (field)->offset))

static void check_free(void *check);

static const Shape tool_shape = {
    sizeof(RecipeTool),
    recipe_tool_free,
    {FIELD(RecipeTool, tool, TEXT), FIELD(RecipeTool, range, TEXT), ORIGIN(RecipeTool)},
};

static const Shape service_shape = {
    sizeof(RecipeService),
    recipe_service_free,
    {FIELD(RecipeService, kind, TEXT), FIELD(RecipeService, version, TEXT), FIELD(RecipeService, user, TEXT),
     FIELD(RecipeService, password, TEXT), FIELD(RecipeService, database, TEXT),
     FIELD(RecipeService, root_password, TEXT), FIELD(RecipeService, port, NUMBER, G_MAXUINT16),
     FIELD(RecipeService, hosts, TEXTS), ORIGIN(RecipeService)},
};

static const Shape package_shape = {
    sizeof(RecipePackage),
    recipe_package_free,
    {FIELD(RecipePackage, name, TEXT), ORIGIN(RecipePackage)},
};

static const Shape command_shape = {
    sizeof(RecipeCommand),
    recipe_command_free,
    {FIELD(RecipeCommand, text, TEXT), FIELD(RecipeCommand, script, TEXT), FIELD(RecipeCommand, folder, TEXT),
     FIELD(RecipeCommand, env, ENV), FIELD(RecipeCommand, family, TEXT), FIELD(RecipeCommand, prepares, FLAG),
     FIELD(RecipeCommand, may_fail, FLAG), ORIGIN(RecipeCommand)},
};

static const Shape check_shape = {
    sizeof(RecipeCheck),
    check_free,
    {FIELD(RecipeCheck, name, TEXT), FIELD(RecipeCheck, kind, NUMBER, CHECK_KINDS - 1),
     FIELD(RecipeCheck, commands, LIST, .item = &command_shape), FIELD(RecipeCheck, from_target, FLAG),
     ORIGIN(RecipeCheck)},
};

static const Shape note_shape = {
    sizeof(RecipeNote),
    recipe_note_free,
    {FIELD(RecipeNote, subject, TEXT), FIELD(RecipeNote, reason, TEXT), FIELD(RecipeNote, is_check, FLAG),
     ORIGIN(RecipeNote)},
};

static const Shape recipe_shape = {
    .fields = {FIELD(Recipe, tools, LIST, .item = &tool_shape), FIELD(Recipe, services, LIST, .item = &service_shape),
               FIELD(Recipe, packages, LIST, .item = &package_shape), FIELD(Recipe, env, ENV),
               FIELD(Recipe, dev_env, ENV), FIELD(Recipe, examples, ENV),
               FIELD(Recipe, setup, LIST, .item = &command_shape), FIELD(Recipe, start, LIST, .item = &command_shape),
               FIELD(Recipe, checks, LIST, .item = &check_shape), FIELD(Recipe, dev, LIST, .item = &command_shape),
               FIELD(Recipe, not_run, LIST, .item = &note_shape), FIELD(Recipe, notes, LIST, .item = &note_shape),
               FIELD(Recipe, guidance, TEXTS), FIELD(Recipe, files, TEXTS)},
};

static void clear(const Shape *shape, void *value)
{
    for (const Field *field = shape->fields; field->name; field++) {
        if (field->type == TEXT)
            g_free(AT(char *, value, field));
        else if (field->type == TEXTS)
            g_strfreev(AT(GStrv, value, field));
        else if (field->type == ENV)
            json_decref(AT(json_t *, value, field));
        else if (field->type == LIST && AT(GPtrArray *, value, field))
            g_ptr_array_unref(AT(GPtrArray *, value, field));
    }
}

static void release(const Shape *shape, void *value)
{
    if (value)
        clear(shape, value);
    g_free(value);
}

void recipe_tool_free(void *tool)
{
    release(&tool_shape, tool);
}

void recipe_service_free(void *service)
{
    release(&service_shape, service);
}

void recipe_package_free(void *package)
{
    release(&package_shape, package);
}

void recipe_command_free(void *command)
{
    release(&command_shape, command);
}

static void check_free(void *check)
{
    release(&check_shape, check);
}

void recipe_note_free(void *note)
{
    release(&note_shape, note);
}

Recipe *recipe_new(void)
{
    Recipe *recipe = g_atomic_rc_box_new0(Recipe);
    for (const Field *field = recipe_shape.fields; field->name; field++)
        if (field->type == LIST)
            AT(GPtrArray *, recipe, field) = g_ptr_array_new_with_free_func(field->item->free);
    recipe->env = json_object();
    recipe->dev_env = json_object();
    recipe->examples = json_object();
    recipe->guidance = g_new0(char *, 1);
    recipe->files = g_new0(char *, 1);
    return recipe;
}

Recipe *recipe_ref(Recipe *recipe)
{
    return g_atomic_rc_box_acquire(recipe);
}

static void recipe_clear(void *recipe)
{
    clear(&recipe_shape, recipe);
}

void recipe_unref(Recipe *recipe)
{
    if (recipe)
        g_atomic_rc_box_release_full(recipe, recipe_clear);
}

static json_t *write_struct(const Shape *shape, const void *value);

static json_t *write_field(const Field *field, const void *value)
{
    if (field->type == TEXT)
        return json_text(AT(char *, value, field));
    if (field->type == NUMBER)
        return json_integer(AT(int, value, field));
    if (field->type == FLAG)
        return json_boolean(AT(bool, value, field));
    if (field->type == ENV)
        return json_deep_copy(AT(json_t *, value, field));
    json_t *items = json_array();
    if (field->type == TEXTS)
        for (char **text = AT(GStrv, value, field); *text; text++)
            json_array_append_new(items, json_text(*text));
    else
        for (guint i = 0; i < AT(GPtrArray *, value, field)->len; i++)
            json_array_append_new(items, write_struct(field->item, AT(GPtrArray *, value, field)->pdata[i]));
    return items;
}

static json_t *write_struct(const Shape *shape, const void *value)
{
    json_t *json = json_object();
    for (const Field *field = shape->fields; field->name; field++)
        json_object_set_new(json, field->name, write_field(field, value));
    return json;
}

json_t *recipe_to_json(const Recipe *recipe)
{
    return write_struct(&recipe_shape, recipe);
}

static bool parse_struct(const Shape *shape, const json_t *json, void *value, GError **error);

static bool parse_list(const Shape *shape, const json_t *json, GPtrArray **list, GError **error)
{
    *list = g_ptr_array_new_with_free_func(shape->free);
    for (size_t i = 0; i < json_array_size(json); i++) {
        g_ptr_array_add(*list, g_malloc0(shape->size));
        if (!parse_struct(shape, json_array_get(json, i), (*list)->pdata[i], error))
            return false;
    }
    return json_is_array(json);
}

static bool parse_texts(const json_t *json, GStrv *texts)
{
    *texts = g_new0(char *, json_array_size(json) + 1);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!((*texts)[i] = g_strdup(json_string_value(json_array_get(json, i)))))
            return false;
    return json_is_array(json);
}

static bool is_env(json_t *json)
{
    const char *name;
    json_t *value;
    json_object_foreach (json, name, value)
        if (!json_is_string(value))
            return false;
    return json_is_object(json);
}

static bool parse_field(const Field *field, json_t *json, void *value, GError **error)
{
    switch (field->type) {
    case TEXT:
        return (AT(char *, value, field) = g_strdup(json_string_value(json)));
    case TEXTS:
        return parse_texts(json, &AT(GStrv, value, field));
    case NUMBER:
        AT(int, value, field) = (int)json_integer_value(json);
        return json_is_integer(json) && json_integer_value(json) >= 0 && json_integer_value(json) <= field->most;
    case FLAG:
        AT(bool, value, field) = json_is_true(json);
        return json_is_boolean(json);
    case ENV:
        return is_env(AT(json_t *, value, field) = json_deep_copy(json));
    default:
        return parse_list(field->item, json, &AT(GPtrArray *, value, field), error);
    }
}

static bool parse_struct(const Shape *shape, const json_t *json, void *value, GError **error)
{
    for (const Field *field = shape->fields; field->name; field++) {
        g_autoptr(GError) cause = NULL;
        if (!parse_field(field, json_object_get(json, field->name), value, &cause))
            return cause ? fail_take(error, &cause)
                         : fail(error, ERROR_INVALID, "a recipe's '%s' is missing or mistyped", field->name);
    }
    return true;
}

Recipe *recipe_from_json(const json_t *json, GError **error)
{
    g_autoptr(Recipe) recipe = g_atomic_rc_box_new0(Recipe);
    return parse_struct(&recipe_shape, json, recipe, error) ? g_steal_pointer(&recipe) : NULL;
}

RecipeCommand *recipe_command_copy(const RecipeCommand *command)
{
    json_auto_t *json = write_struct(&command_shape, command);
    RecipeCommand *copy = g_new0(RecipeCommand, 1);
    parse_struct(&command_shape, json, copy, NULL);
    return copy;
}

const char *check_kind_name(CheckKind kind)
{
    static const char *const names[CHECK_KINDS] = {"test", "lint", "types", "build"};
    return names[kind];
}

const RecipeTool *recipe_find_tool(const Recipe *recipe, const char *tool)
{
    for (guint i = 0; i < recipe->tools->len; i++) {
        const RecipeTool *wish = recipe->tools->pdata[i];
        if (g_str_equal(wish->tool, tool))
            return wish;
    }
    return NULL;
}
