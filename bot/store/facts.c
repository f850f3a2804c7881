#include "bot/store/facts.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/store/sql.h"

typedef struct {
    json_t *value;
} Fact;
ROW_TYPE(fact_row, Fact, COLUMN(Fact, value));
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fact, row_free)

/* Sets `*value` to NULL if the fact is missing. `types` has a bit for each json_type that it may have. */
static bool get(Store *store, const char *name, unsigned types, json_t **value, GError **error)
{
    g_autoptr(Fact) fact = NULL;
    *value = NULL;
    if (!store_one(store, &fact_row, &fact, error, "SELECT value FROM facts WHERE name = ?", sql_text(name)))
        return false;
    if (fact && !(types & 1u << json_typeof(fact->value)))
        return fail(error, ERROR_FAILED, "the store's fact '%s' has the wrong type", name);
    *value = fact ? json_incref(fact->value) : NULL;
    return true;
}

static bool set(Store *store, const char *name, const json_t *value, GError **error)
{
    if (!value || json_is_null(value))
        return store_exec(store, error, "DELETE FROM facts WHERE name = ?", sql_text(name));
    return store_exec(store, error, "REPLACE INTO facts VALUES (?, ?)", sql_text(name), sql_json(value));
}

bool fact_get_switch(Store *store, const char *name, bool *on, GError **error)
{
    json_auto_t *value = NULL;
    bool read = get(store, name, 1u << JSON_TRUE | 1u << JSON_FALSE, &value, error);
    *on = json_is_true(value);
    return read;
}

bool fact_set_switch(Store *store, const char *name, bool on, GError **error)
{
    return set(store, name, on ? json_true() : NULL, error);
}

bool fact_get_number(Store *store, const char *name, int64_t *number, GError **error)
{
    json_auto_t *value = NULL;
    bool read = get(store, name, 1u << JSON_INTEGER, &value, error);
    *number = json_integer_value(value);
    return read;
}

bool fact_set_number(Store *store, const char *name, int64_t number, GError **error)
{
    json_auto_t *value = json_integer(number);
    return set(store, name, value, error);
}

bool fact_get_document(Store *store, const char *name, json_t **document, GError **error)
{
    return get(store, name, 1u << JSON_OBJECT | 1u << JSON_ARRAY, document, error);
}

bool fact_set_document(Store *store, const char *name, const json_t *document, GError **error)
{
    return set(store, name, document, error);
}
