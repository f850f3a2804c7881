/* The arguments and result of toolchain.use (docs/reference/protocols.md). They borrow as host_messages.h's do. */
#pragma once
#include "workspace/protocol/host_messages.h"

/* In place of a tool: a set of the distribution's packages. */
#define TOOL_SYSTEM_PACKAGES "apt"
/* Within a fetched toolchain: links to its own programs, without those of its dependencies. */
#define TOOLCHAIN_PROGRAMS "thimble/bin"
/* The lane whose hosts serve the channel. */
#define TOOLCHAIN_LANE "conda-forge"

enum { MAX_WANTED = 64, MAX_WANTED_TERMS = 200 };

typedef struct {
    json_t *wanted;  /* of WantedToolchain */
    json_t *install; /* a WorkspaceConfig for the installing sandboxes; NULL asks only for what is known */
} ToolchainRequest;

typedef struct {
    const char *tool; /* a row of toolchain_kinds that comes from conda-forge, or TOOL_SYSTEM_PACKAGES */
    json_t *terms;    /* ranges, of which the first that can be met counts; or the packages' names */
    bool retry;       /* an earlier failure does not stand */
} WantedToolchain;

/* The result's "answers" has one for each of `wanted`. With neither `name` nor `problem`, it must be installed first.
 */
typedef struct {
    const char *name;    /* its folder in WORKSPACE_TOOLCHAINS */
    const char *version; /* with `name`; NULL for system packages */
    bool empty;          /* the machine has all the system packages, so the folder holds nothing */
    json_t *problem;     /* an error. Beside `name`, it tells of system packages that were left out. */
} ToolchainAnswer;

G_GNUC_WARN_UNUSED_RESULT bool toolchain_request_parse(const json_t *json, ToolchainRequest *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool wanted_toolchain_parse(const json_t *json, WantedToolchain *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool toolchain_answer_parse(const json_t *json, ToolchainAnswer *out, GError **error);

json_t *toolchain_request_format(const ToolchainRequest *request);
json_t *wanted_toolchain_format(const WantedToolchain *wanted);
json_t *toolchain_answer_format(const ToolchainAnswer *answer);

/* Whether apt would take the text for one package's name, and not for an option, a file, a pattern or a removal. */
bool system_package_is_name(const char *text);
