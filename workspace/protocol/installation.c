#include "workspace/protocol/installation.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"

enum { MAX_RECORD_BYTES = 1 << 20 };

static const Field record_fields[] = {
    FIELD(Installation, image, TEXT, NULLABLE),
    FIELD(Installation, binds, TEXTS, REQUIRED),
    FIELD(Installation, browser, TEXT, OPTIONAL),
    FIELD(Installation, path, TEXTS, REQUIRED),
    FIELD(Installation, env, TEXT_MAP, REQUIRED),
    FIELD(Installation, lanes, OBJECT, REQUIRED),
    FIELD(Installation, toolchains, ARRAY, REQUIRED),
    FIELD(Installation, proxy, TEXT, NULLABLE),
    FIELD(Installation, no_proxy, TEXT, NULLABLE),
    FIELD(Installation, ca_bundle, TEXT, NULLABLE),
    FIELD(Installation, options, OBJECT, OPTIONAL),
    FIELD(Installation, registries, ARRAY, OPTIONAL),
    {0},
};

bool toolchain_parse(const json_t *json, Toolchain *out, GError **error)
{
    static const Field fields[] = {
        FIELD(Toolchain, tool, TEXT, REQUIRED),
        FIELD(Toolchain, version, TEXT, REQUIRED),
        FIELD(Toolchain, bin, TEXT, REQUIRED),
        FIELD(Toolchain, env, TEXT_MAP, REQUIRED),
        {0},
    };
    *out = (Toolchain){0};
    return message_parse(json, fields, out, error) || fail_prefix(error, "a toolchain");
}

bool installation_parse(const json_t *record, Installation *out, GError **error)
{
    static const Field lane_fields[] = {{"hosts", 0, FIELD_TEXTS, REQUIRED, NULL}, {0}};
    *out = (Installation){0};
    if (!message_parse(record, record_fields, out, error))
        return false;
    const char *name;
    json_t *lane, *hosts;
    json_object_foreach (out->lanes, name, lane)
        if (!message_parse(lane, lane_fields, &hosts, error))
            return fail_prefix(error, "lane %.40s", name);
    Toolchain toolchain;
    for (size_t i = 0; i < json_array_size(out->toolchains); i++)
        if (!toolchain_parse(json_array_get(out->toolchains, i), &toolchain, error))
            return false;
    return true;
}

json_t *installation_read(const char *folder, Installation *out, GError **error)
{
    *out = (Installation){0};
    g_autofree char *path = g_build_filename(folder, "install.json", NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) text = file_read(path, MAX_RECORD_BYTES, &cause);
    if (error_is(cause, ERROR_NOT_FOUND))
        return json_null();
    json_auto_t *record = text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), &cause) : NULL;
    if (record && installation_parse(record, out, &cause))
        return json_steal(&record);
    *out = (Installation){0};
    return or_null(fail(error, ERROR_NOT_CONFIGURED,
                        "the sandbox's install.json is damaged: %s" NEXT_STEP
                        "The operator can write it again with `thimble sandbox install`.",
                        cause->message));
}
