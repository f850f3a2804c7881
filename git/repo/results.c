#include "git/repo/results.h"

#include "base/error.h"
#include "git/repo/members.h"
#include "git/repo/repo.h"

static const char *const finding_lists[FINDING_KINDS] = {
    [FINDING_UNSAFE_PATH] = "unsafe",      [FINDING_SECRET] = "secrets",    [FINDING_OVERSIZED] = "oversized",
    [FINDING_RAW_LFS] = "raw_lfs",         [FINDING_NESTED_REPO] = "links", [FINDING_WORKFLOW] = "workflows",
    [FINDING_CONFLICT_MARKER] = "markers",
};

static bool fail_malformed(GError **error, const char *why)
{
    return fail(
        error, ERROR_FAILED,
        "a git job gave a malformed answer: %s" NEXT_STEP
        "Try again. If it goes on, the operator should check that all of Thimble's programs are of one version.",
        why);
}

static bool parse(const json_t *result, const Member *members, GError **error)
{
    g_autoptr(GError) cause = NULL;
    return members_parse(result, members, &cause) || fail_malformed(error, cause->message);
}

static GStrv copy_texts(const json_t *list)
{
    GStrv texts = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++)
        texts[i] = g_strdup(json_string_value(json_array_get(list, i)));
    return texts;
}

static bool parse_findings(const json_t *result, const char *name, GArray **out, GError **error)
{
    json_t *list = NULL;
    *out = g_array_new(FALSE, FALSE, sizeof(Finding));
    if (!parse(result, MEMBERS({name, .array = &list}), error))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        Finding found;
        if (!parse(
                json_array_get(list, i),
                MEMBERS({"commit", .id = &found.commit}, {"path", .text = &found.path}, {"what", .text = &found.what}),
                error))
            return false;
        g_array_append_val(*out, found);
    }
    return true;
}

static bool parse_lfs(json_t *objects, GArray **out, GError **error)
{
    *out = g_array_new(FALSE, FALSE, sizeof(NewLfsObject));
    NewLfsObject object;
    json_t *entry = NULL;
    json_object_foreach (objects, object.oid, entry) {
        if (!repo_is_lfs_id(object.oid))
            return fail_malformed(error, "'lfs' must be keyed by LFS ids");
        if (!parse(entry, MEMBERS({"path", .text = &object.path}, {"size", .size = &object.size}), error))
            return false;
        g_array_append_val(*out, object);
    }
    return true;
}

bool inspection_parse(const json_t *result, Inspection *out, GError **error)
{
    const json_t *commits = NULL, *dropped = NULL;
    json_t *lfs = NULL;
    *out = (Inspection){0};
    if (!parse(result,
               MEMBERS({"commits", .ids = &commits}, {"fast_forward", .flag = &out->fast_forward},
                       {"restores_removed", .flag = &out->restores_removed}, {"dropped", .ids = &dropped},
                       {"lfs", .object = &lfs}, {"has_approved_workflows", .flag = &out->has_approved_workflows},
                       {"adds_root", .flag = &out->adds_root}, {"patch", .text = &out->patch}),
               error))
        return false;
    out->commits = copy_texts(commits);
    out->dropped = copy_texts(dropped);
    for (int kind = 0; kind < FINDING_KINDS; kind++)
        if (!parse_findings(result, finding_lists[kind], &out->findings[kind], error))
            return false;
    return parse_lfs(lfs, &out->lfs, error);
}

void inspection_clear(Inspection *inspection)
{
    g_clear_pointer(&inspection->commits, g_strfreev);
    g_clear_pointer(&inspection->dropped, g_strfreev);
    g_clear_pointer(&inspection->lfs, g_array_unref);
    for (int kind = 0; kind < FINDING_KINDS; kind++)
        g_clear_pointer(&inspection->findings[kind], g_array_unref);
}

bool result_parse_fetch(const json_t *result, RemoteRefs *out, GError **error)
{
    out->head = NULL;
    if (!parse(result, MEMBERS({"head", .nullable = true, .text = &out->head}, {"refs", .object = &out->refs}), error))
        return false;
    const char *name = NULL;
    json_t *id = NULL;
    json_object_foreach (out->refs, name, id)
        if (!repo_is_object_id(json_string_value(id)))
            return fail_malformed(error, "'refs' must hold object ids");
    return true;
}

bool result_parse_send(const json_t *result, const char **said, GError **error)
{
    return parse(result, MEMBERS({"said", .text = said}), error);
}

bool result_parse_contains(const json_t *result, bool *contains, GError **error)
{
    return parse(result, MEMBERS({"contains", .flag = contains}), error);
}

bool result_parse_pack(const json_t *result, json_t **sizes, GError **error)
{
    if (!parse(result, MEMBERS({"sizes", .array = sizes}), error))
        return false;
    for (size_t i = 0; i < json_array_size(*sizes); i++) {
        const json_t *size = json_array_get(*sizes, i);
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return fail_malformed(error, "'sizes' must hold whole numbers, 0 or more");
    }
    return true;
}

bool result_parse_compose(const json_t *result, ComposedCommit *out, GError **error)
{
    out->commit = NULL;
    out->text = "";
    return parse(result,
                 MEMBERS({"commit", .nullable = true, .id = &out->commit}, {"pack_size", .size = &out->pack_size},
                         {"text", .optional = true, .text = &out->text}, {"committed", .texts = &out->committed},
                         {"ignored", .texts = &out->ignored}),
                 error);
}

bool result_parse_list(const json_t *result, json_t **entries, bool *cut, GError **error)
{
    if (!parse(result, MEMBERS({"entries", .array = entries}, {"cut", .flag = cut}), error))
        return false;
    const char *text = NULL;
    int64_t size = 0;
    for (size_t i = 0; i < json_array_size(*entries); i++)
        if (!parse(json_array_get(*entries, i),
                   MEMBERS({"path", .text = &text}, {"kind", .text = &text}, {"size", .size = &size}), error))
            return false;
    return true;
}

bool result_parse_read(const json_t *result, const char **kind, GError **error)
{
    return parse(result, MEMBERS({"kind", .text = kind}), error);
}
