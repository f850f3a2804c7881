#include "declared/gitlab/variables.h"

#include "declared/document.h"

enum { MAX_VALUE = 4000, MAX_VARIABLES = 300 };

#define BRANCH "thimble/change"

/* A row with no value is not set, although GitLab knows its name. */
static const char *const predefined[][1 + PIPELINE_KINDS] = {
    {"CI_PIPELINE_SOURCE", "merge_request_event", "push"},
    {"CI_COMMIT_BRANCH", NULL, BRANCH},
    {"CI_MERGE_REQUEST_ID", "1"},
    {"CI_MERGE_REQUEST_IID", "1"},
    {"CI_MERGE_REQUEST_EVENT_TYPE", "detached"},
    {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", BRANCH},
    {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME", UNKNOWN_MARK},
    {"CI_MERGE_REQUEST_TITLE", "A change"},
    {"CI_MERGE_REQUEST_DRAFT", "false"},
    {"CI_MERGE_REQUEST_LABELS"},
    {"CI_MERGE_REQUEST_MILESTONE"},
    {"CI_COMMIT_TAG"},
    {"CI_COMMIT_TAG_MESSAGE"},
    {"CI_DEPLOY_FREEZE"},
    {"CI_EXTERNAL_PULL_REQUEST_IID"},
    {"CI_PIPELINE_TRIGGERED"},
};

static const char *const in_every_pipeline[][2] = {
    {"CI", "true"},
    {"GITLAB_CI", "true"},
    {"CI_PROJECT_DIR", "${GITHUB_WORKSPACE}"},
    {"CI_DEFAULT_BRANCH", "main"},
    {"CI_COMMIT_REF_NAME", BRANCH},
    {"CI_COMMIT_REF_SLUG", "thimble-change"},
    {"CI_COMMIT_REF_PROTECTED", "false"},
    {"CI_COMMIT_SHA", "HEAD"},
    {"CI_COMMIT_SHORT_SHA", "HEAD"},
    {"CI_COMMIT_MESSAGE", "A change"},
    {"CI_COMMIT_TITLE", "A change"},
    {"CI_OPEN_MERGE_REQUESTS", "project!1"},
    {"CI_PIPELINE_ID", "1"},
    {"CI_PIPELINE_IID", "1"},
    {"CI_JOB_ID", "1"},
    /* One run does all of a divided job's work. */
    {"CI_NODE_INDEX", "1"},
    {"CI_NODE_TOTAL", "1"},
};

json_t *gitlab_variables_new(PipelineKind kind)
{
    json_t *variables = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(predefined); i++)
        json_object_set_new(variables, predefined[i][0], json_string(predefined[i][1 + kind]) ?: json_null());
    for (size_t i = 0; i < G_N_ELEMENTS(in_every_pipeline); i++)
        json_object_set_new(variables, in_every_pipeline[i][0], json_string(in_every_pipeline[i][1]));
    return variables;
}

const char *gitlab_variable(const json_t *variables, const char *name)
{
    const json_t *value = json_object_get(variables, name);
    if (value || !MATCHES(name, "^(CI|GITLAB)_"))
        return json_string_value(value);
    if (g_str_has_prefix(name, "CI_MERGE_REQUEST_") && !json_get_text(variables, "CI_MERGE_REQUEST_IID", NULL))
        return NULL;
    if (MATCHES(name, "TOKEN|PASSWORD|JWT|REPOSITORY_URL"))
        return SECRET_MARK;
    /* Projects give their own settings such names too. */
    return MATCHES(name, "^GITLAB_(USER|FEATURES)|^CI_(API|BUILDS?|COMMIT|CONCURRENT|CONFIG|DEPENDENCY_PROXY|JOB|"
                         "MERGE_REQUEST|PAGES|PIPELINE|PROJECT|REGISTRY|RUNNER|SERVER|TEMPLATE)(_|$)")
               ? UNKNOWN_MARK
               : NULL;
}

static gboolean append_value(const GMatchInfo *match, GString *out, void *variables)
{
    g_autofree char *name = g_match_info_fetch(match, 1);
    const char *value = text_is_empty(name) ? "$" : gitlab_variable(variables, name);
    /* What no file sets comes from the project's settings, or from the runner. */
    if (!value && !json_object_get(variables, name))
        value = MENTIONS(name, GITLAB_SECRET_NAME) ? SECRET_MARK : UNKNOWN_MARK;
    g_string_append(out, value ?: "");
    return out->len > MAX_VALUE;
}

char *gitlab_fill(const char *text, const json_t *variables)
{
    const GRegex *reference = REGEX("\\$\\$|\\$(?|\\{(\\w+)\\}|(\\w+))", 0);
    g_autofree char *filled = g_regex_replace_eval(reference, text, -1, 0, 0, append_value, (void *)variables, NULL);
    return filled && strlen(filled) <= MAX_VALUE ? g_steal_pointer(&filled) : g_strdup(UNKNOWN_MARK);
}

void gitlab_variables_add(Reader *reader, json_t *variables, json_t *declared)
{
    /* One may name another that stands after it, but its own name means the value before. */
    json_auto_t *before = json_copy(variables);
    for (int pass = 0; pass < 3; pass++) {
        const char *name;
        json_t *value;
        json_object_foreach (declared, name, value) {
            const char *text = scalar_text(DIG(value, "value") ?: value) ?: "";
            if (json_object_size(variables) >= MAX_VARIABLES || (pass > 0 && !strchr(text, '$')) ||
                !reader_spend(reader, strchr(text, '$') ? MAX_VALUE : 100))
                continue;
            json_object_set(variables, name, json_object_get(before, name) ?: json_false());
            if (json_is_false(json_object_get(variables, name)))
                json_object_del(variables, name);
            g_autofree char *filled = json_is_false(DIG(value, "expand")) ? NULL : gitlab_fill(text, variables);
            json_object_set_new(variables, name, json_text(filled ?: text));
        }
    }
}
