#include "workspace/protocol/toolchain_messages.h"

#include "base/error.h"
#include "base/regex.h"
#include "workspace/protocol/toolchain_kinds.h"

static const Field request_fields[] = {
    FIELD(ToolchainRequest, wanted, ARRAY, REQUIRED),
    FIELD(ToolchainRequest, install, OBJECT, NULLABLE),
    {0},
};

static const Field wanted_fields[] = {
    FIELD(WantedToolchain, tool, NAME, REQUIRED),
    FIELD(WantedToolchain, terms, TEXTS, REQUIRED),
    FIELD(WantedToolchain, retry, BOOL, REQUIRED),
    {0},
};

static const Field answer_fields[] = {
    FIELD(ToolchainAnswer, name, TEXT, NULLABLE),
    FIELD(ToolchainAnswer, version, TEXT, NULLABLE),
    FIELD(ToolchainAnswer, empty, BOOL, REQUIRED),
    FIELD(ToolchainAnswer, problem, OBJECT, NULLABLE),
    {0},
};

bool system_package_is_name(const char *text)
{
    return g_regex_match(REGEX("^[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]\\z", G_REGEX_RAW), text, 0, NULL);
}

bool toolchain_request_parse(const json_t *json, ToolchainRequest *out, GError **error)
{
    *out = (ToolchainRequest){0};
    if (!message_parse(json, request_fields, out, error) ||
        (out->install && !workspace_config_parse(out->install, &(WorkspaceConfig){0}, error)))
        return false;
    return json_array_size(out->wanted) <= MAX_WANTED ||
           fail(error, ERROR_TOO_LARGE, "more than %d toolchains are wanted", MAX_WANTED);
}

bool wanted_toolchain_parse(const json_t *json, WantedToolchain *out, GError **error)
{
    *out = (WantedToolchain){0};
    if (!message_parse(json, wanted_fields, out, error))
        return false;
    size_t count = json_array_size(out->terms);
    if (count == 0 || count > MAX_WANTED_TERMS)
        return fail(error, ERROR_INVALID, "a wanted toolchain needs 1 to %d terms", MAX_WANTED_TERMS);
    if (!g_str_equal(out->tool, TOOL_SYSTEM_PACKAGES)) {
        const ToolchainKind *kind = toolchain_kind_find(out->tool);
        return (kind && kind->source == SOURCE_CONDA) || fail(error, ERROR_INVALID, "a host fetches no %s", out->tool);
    }
    for (size_t i = 0; i < count; i++)
        if (!system_package_is_name(json_string_value(json_array_get(out->terms, i))))
            return fail(error, ERROR_INVALID, "a system package's name is malformed");
    return true;
}

bool toolchain_answer_parse(const json_t *json, ToolchainAnswer *out, GError **error)
{
    *out = (ToolchainAnswer){0};
    if (!message_parse(json, answer_fields, out, error))
        return false;
    /* It goes into PATH. */
    return !out->name || g_regex_match(REGEX("^[a-z][a-z0-9.-]{1,99}\\z", G_REGEX_RAW), out->name, 0, NULL) ||
           fail(error, ERROR_INVALID, "a toolchain's name is malformed");
}

json_t *toolchain_request_format(const ToolchainRequest *request)
{
    return message_format(request_fields, request);
}

json_t *wanted_toolchain_format(const WantedToolchain *wanted)
{
    return message_format(wanted_fields, wanted);
}

json_t *toolchain_answer_format(const ToolchainAnswer *answer)
{
    return message_format(answer_fields, answer);
}
