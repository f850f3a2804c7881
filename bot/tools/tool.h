/* Tools. The model's calls and people's direct commands all pass through tool_run and its one check of the rules. */
#pragma once
#include "bot/conversation/step_result.h"
#include "bot/conversation/turn.h"
#include "bot/review/pulls/pulls.h"
#include "bot/skills/skills.h"

/* What tools may use. */
typedef struct {
    Store *store;
    Config *config;
    Conversations *conversations;
    Workspaces *workspaces;
    Repos *repos;
    Skills *skills;
    Pulls *pulls;
    Receipts *receipts;
    struct McpServers *mcp_servers;
} Tools;

typedef struct {
    Tools *tools;
    Turn *turn;
    Context *context;
    const char *key; /* unique in the thread and the same after a restart: a stem for post keys */
    json_t *args;
    bool only_reads;  /* as its Tool says */
    bool ran_no_code; /* not even a set-up on the way, so no host was refused */

    /* The result. Plain text, which the dispatcher bounds and masks; it is kept even if the call fails. */
    GString *output;
    json_t *images; /* an array of files for the model to look at */
    bool failed;    /* it ran, and did not succeed: a command's exit status, say */
    char *subject;  /* optional: what the history shows, instead of the Tool's `subject` */
    char *diff;     /* optional, and for people alone: what it changed in a file */

    /* For blocked.h. Each may be NULL, and the dispatcher frees it. */
    json_t *unreached;            /* "HOST:PORT" for what a page could not load */
    GPtrArray *blocked_elsewhere; /* the BlockedHosts of another workspace that the call used */
} ToolCall;

/* The `repo` argument, or NULL. */
const char *call_repo(const ToolCall *call);

enum {
    NEEDS_THREAD = 1 << 0,    /* no more than an agent that is not paused */
    NEEDS_WORKSPACE = 1 << 1, /* the coding tier: run_code, status On, a session and code budget */
    NEEDS_SCRATCH = 1 << 2,   /* its `standard` form runs code: run_code and code budget */
};

/* What a thread has. The model is offered only the tools that it can use; each call is still checked. */
enum {
    OFFER_CODING = 1 << 0, /* implied for a tool that needs a workspace and has no `standard` form */
    OFFER_REPO = 1 << 1,
    OFFER_WRITE = 1 << 2,
    OFFER_FORGE = 1 << 3,
    OFFER_SKILLS = 1 << 4,
    OFFER_MCP = 1 << 5,
    OFFER_ALL = (1 << 6) - 1,
};

typedef struct {
    const char *name;
    const char *description; /* for the model; NULL keeps it to direct commands */
    const char *parameters;  /* a JSON Schema; the dispatcher checks members, types and enums */
    const char *step;        /* shown as progress: "Running code" */
    const char *subject;     /* the argument that progress and the history show; optional */
    unsigned needs;          /* a row without it is refused */
    unsigned offered_with;   /* the OFFER_ bits that a thread must have */
    bool repeatable;         /* safe to run again if a restart cut it off; otherwise it becomes "interrupted" */
    bool only_reads;         /* nothing outside the store relies on its intent, which so need not wait for the disk */
    bool (*run)(ToolCall *call, GError **error);
    bool (*standard)(ToolCall *call, GError **error); /* optional: its form for a thread without the coding tier */
    const char *standard_if;                          /* optional: an argument that asks for that form in any thread */
} Tool;

/* For the "properties" of a tool that works on one repository. */
#define REPO_PARAMETER \
    "\"repo\": {\"type\": \"string\", \"description\": \"OWNER/NAME, if not the repository opened last.\"}"

/* Each ends with a row whose name is NULL. */
extern const Tool existing_tools[];
extern const Tool shell_tools[], file_tools[], recipe_tools[], repo_tools[], pull_tools[], screenshot_tools[],
    thread_tools[], issue_tools[], preview_tools[], python_tools[], skill_tools[], memory_tools[], web_tools[],
    tree_tools[], compare_tools[], picture_tools[], notify_tools[], schedule_tools[], mcp_find_tools[],
    mcp_call_tools[];

/* Runs one step of the turn, or returns the result stored under `key`, which is unique within the turn. A refusal,
 * a stop, bad arguments or an unknown name is a result too. NULL means that the store failed or that the turn is
 * suspended. */
StepResult *tool_run(Tools *tools, Turn *turn, const char *key, const char *name, json_t *args, bool direct,
                     GError **error);
