/* Every member of every result, at any depth, is taken away and then given each other type. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/repo/results.h"

#define ID "0123456789abcdef0123456789abcdef01234567"
#define OID ID "0123456789abcdef01234567"
#define FOUND(path) "[{'commit':'" ID "','path':'" path "','what':''}]"
#define INSPECTED \
    "{'commits':['" ID "'],'fast_forward':true,'dropped':['" ID "'],'has_approved_workflows':true," \
    "'patch':'+on: push','lfs':{'" OID "':{'path':'a.png','size':7}},'unsafe':" FOUND( \
        "0") "," \
             "'secrets':" FOUND("1") ",'oversized':" FOUND("2") ",'raw_lfs':" FOUND("3") ",'links':" FOUND( \
                 "4") "," \
                      "'workflows':" FOUND("5") ",'markers':" FOUND( \
                          "6") ",'restores_removed':false,'adds_root':false}"

static bool parse_inspect(const json_t *result, GError **error)
{
    g_auto(Inspection) found = {0};
    return inspection_parse(result, &found, error);
}

static bool parse_fetch(const json_t *result, GError **error)
{
    return result_parse_fetch(result, &(RemoteRefs){0}, error);
}

static bool parse_send(const json_t *result, GError **error)
{
    return result_parse_send(result, &(const char *){0}, error);
}

static bool parse_contains(const json_t *result, GError **error)
{
    return result_parse_contains(result, &(bool){0}, error);
}

static bool parse_pack(const json_t *result, GError **error)
{
    return result_parse_pack(result, &(json_t *){0}, error);
}

static bool parse_compose(const json_t *result, GError **error)
{
    return result_parse_compose(result, &(ComposedCommit){0}, error);
}

static bool parse_list(const json_t *result, GError **error)
{
    return result_parse_list(result, &(json_t *){0}, &(bool){0}, error);
}

static bool parse_read(const json_t *result, GError **error)
{
    return result_parse_read(result, &(const char *){0}, error);
}

typedef struct {
    const char *job;
    bool (*parse)(const json_t *result, GError **error);
    const char *valid;
    const char *nullable; /* the member that may be null */
    const char *entry;    /* the key that is an entry of a map, which may be left out */
} Case;

static const Case cases[] = {
    {"inspect", parse_inspect, INSPECTED, .entry = OID},
    {"fetch", parse_fetch, "{'head':'refs/heads/a','refs':{'refs/heads/a':'" ID "'}}", "head", "refs/heads/a"},
    {"send", parse_send, .valid = "{'said':''}"},
    {"contains", parse_contains, .valid = "{'contains':false}"},
    {"pack", parse_pack, .valid = "{'sizes':[1]}"},
    {"compose", parse_compose, "{'commit':'" ID "','pack_size':1,'committed':['a'],'ignored':['b']}",
     .nullable = "commit"},
    {"list", parse_list, .valid = "{'entries':[{'path':'a','kind':'file','size':0}],'cut':false}"},
    {"read", parse_read, .valid = "{'kind':'file'}"},
};

static json_t *read_json(const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    json_t *json = json_parse(text, strlen(text), NULL);
    g_assert_nonnull(json);
    return json;
}

static void assert_refused(const Case *row, const json_t *result)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = json_format(result);
    if (row->parse(result, &error))
        g_error("%s accepted %s", row->job, text);
    g_assert_error(error, THIMBLE_ERROR, ERROR_FAILED);
}

static bool is_allowed(const Case *row, const char *key, const json_t *valid, const json_t *other)
{
    if (json_is_null(other))
        return key && g_strcmp0(key, row->nullable) == 0;
    if (json_is_string(valid) && json_is_string(other))
        return !g_str_equal(json_string_value(valid), ID);
    return !json_is_integer(other) &&
           (json_typeof(valid) == json_typeof(other) || (json_is_boolean(valid) && json_is_boolean(other)));
}

/* Of an object's member, or with a NULL key of an array's first element. */
static void put(json_t *parent, const char *key, json_t *value)
{
    g_assert_no_errno(key ? json_object_set(parent, key, value) : json_array_set(parent, 0, value));
}

static void spoil_within(const Case *row, json_t *result, json_t *parent);

static void spoil(const Case *row, json_t *result, json_t *parent, const char *key)
{
    json_auto_t *valid = json_incref(key ? json_object_get(parent, key) : json_array_get(parent, 0));
    json_auto_t *others = read_json("[null,true,-1,0.5,'text',[],{}]");
    if (key && g_strcmp0(key, row->entry) != 0) {
        json_object_del(parent, key);
        assert_refused(row, result);
    }
    for (size_t i = 0; i < json_array_size(others); i++) {
        put(parent, key, json_array_get(others, i));
        if (!is_allowed(row, key, valid, json_array_get(others, i)))
            assert_refused(row, result);
    }
    put(parent, key, valid);
    g_assert_true(row->parse(result, NULL));
    spoil_within(row, result, valid);
}

static void spoil_within(const Case *row, json_t *result, json_t *parent)
{
    if (json_is_array(parent))
        spoil(row, result, parent, NULL);
    json_auto_t *members = json_copy(parent);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (members, key, value)
        spoil(row, result, parent, key);
}

static void test_malformed(const void *data)
{
    const Case *row = data;
    json_auto_t *result = read_json(row->valid);
    json_auto_t *no_object = json_array();
    spoil_within(row, result, result);
    assert_refused(row, no_object);
}

static void test_inspection(void)
{
    json_auto_t *result = read_json(INSPECTED);
    g_auto(Inspection) found = {0};
    g_assert_true(inspection_parse(result, &found, NULL));
    g_assert_true(found.fast_forward && found.has_approved_workflows);
    g_assert_cmpstr(found.commits[0], ==, ID);
    g_assert_cmpstr(found.dropped[0], ==, ID);
    g_assert_cmpstr(found.patch, ==, "+on: push");
    g_assert_cmpint(g_array_index(found.lfs, NewLfsObject, 0).size, ==, 7);
    for (int kind = 0; kind < FINDING_KINDS; kind++)
        g_assert_cmpint(g_array_index(found.findings[kind], Finding, 0).path[0], ==, '0' + kind);

    json_object_set_new(result, "lfs", read_json("{'../x':{'path':'a.png','size':7}}"));
    assert_refused(&cases[0], result);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/results/inspection-has-every-fact", test_inspection);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("/results/refuses-malformed/", cases[i].job, NULL);
        g_test_add_data_func(name, &cases[i], test_malformed);
    }
    return g_test_run();
}
