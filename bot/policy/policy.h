/* The one function that decides whether an action may go ahead. It is pure: its caller gathers the facts. */
#pragma once
#include "bot/config/grants.h"
#include "bot/policy/audience.h"
#include "bot/policy/coding_status.h"

/* Each names the facts that it is decided from, beside the rules. */
typedef enum {
    ACTION_NONE,             /* always refused */
    ACTION_WORK,             /* take a turn or call a tool: agent */
    ACTION_ASK_MODEL,        /* agent, spending; with a scope, principal and thread */
    ACTION_DIRECT_CODE,      /* steer another's turn or write a script: principal */
    ACTION_RUN_SCRATCH,      /* agent, principal, spending */
    ACTION_USE_SANDBOX,      /* Thimble's own use of a workspace: sandbox */
    ACTION_KEEP_WORKSPACE,   /* let one go on running: agent, checkouts */
    ACTION_USE_WORKSPACE,    /* agent, principal, checkouts, sandbox, thread, spending */
    ACTION_RUN_RECEIPT,      /* agent, repo, principal, sandbox, spending, thread */
    ACTION_READ_REPO,        /* agent, repo */
    ACTION_WRITE_REPO,       /* agent, repo */
    ACTION_USE_GRANTS,       /* in a Slack thread: agent, audience */
    ACTION_PUSH,             /* or write to the forge in any other way: principal */
    ACTION_APPROVE_CI,       /* a change to what CI executes: principal, requesters */
    ACTION_APPROVE_PUBLIC,   /* what goes from a thread that has read a private repository to a public one: principal */
    ACTION_APPROVE_BRANCH,   /* a push to someone else's branch: principal, branch */
    ACTION_USE_MCP_SERVER,   /* agent, mcp's server, scope */
    ACTION_RUN_MCP_SERVER,   /* what one that runs from a command needs besides: spending */
    ACTION_USE_MCP_TOOL,     /* be offered it, or call it: agent, mcp, scope */
    ACTION_SKIP_MCP_CLICK,   /* call it without asking: mcp, principal */
    ACTION_APPROVE_MCP_CALL, /* principal */
    ACTION_SAVE_NOTE,        /* which steers later threads: agent, principal */
    ACTION_READ_INTERNAL,    /* a page of one of the team's own servers: principal, scope */
    ACTION_PROPOSE_SCHEDULE, /* principal, scope */
    ACTION_KEEP_AUTOMATION,  /* whether a schedule or an alert asks for no more than its agent has there: automation */
    ACTION_RUN_AUTOMATION,   /* automation, agent, spending */
    ACTION_TAKE_MENTION,     /* on the forge: agent, repo, mention */
    ACTION_CONFIGURE,        /* principal */
    ACTION_CHANGE_RULES,     /* principal, proposed */
    ACTION_COUNT,
} Action;

enum { MICROS_PER_USD = 1000000, MS_PER_MINUTE = 60000 };

/* Of this UTC month. */
typedef struct {
    int64_t cost_micros, code_ms, sessions;
} Spending;

typedef struct {
    bool began_with_sandbox;
    bool has_session;           /* this month; for a receipt, in any month */
    const char *unpushed_edits; /* a repository that it changed without a workspace and has not pushed, or NULL */
    int64_t cost_micros;        /* all that it has spent on the model */
} ThreadFacts;

typedef struct {
    const char *server, *tool; /* by the server's own name */
    bool read_only;
    bool is_accepted; /* by an admin, exactly as the server lists it */
} McpFacts;

/* Of someone else's branch, at the moment of an approval. */
typedef struct {
    bool is_known; /* the forge has given the next three */
    bool is_protected;
    bool heads_open_pull;
    bool is_aimed_at;  /* by an open pull request */
    bool by_requester; /* the principal asked for the change, or is the second person that a change to CI needs */
} BranchFacts;

/* Why a push to that branch needs an admin's approval, as the end of a sentence about it; or NULL. */
const char *policy_branch_needs_admin(const BranchFacts *branch);

enum { MAX_MENTIONS_OF_AUTHOR = 20, MAX_MENTIONS_IN_REPO = 60 };

typedef struct {
    bool may_write;               /* its author, by the forge's word */
    int64_t in_repo, from_author; /* those taken there in the last hour */
} MentionFacts;

/* A fact that the action needs and that is NULL refuses it, other than the scope. */
typedef struct {
    Action action;
    const char *principal; /* its id */
    const char *agent;
    const char *repo;             /* OWNER/NAME */
    const char *const *checkouts; /* the repositories in the workspace, NULL-terminated */
    const CodingFacts *sandbox;
    const ThreadFacts *thread;
    const Spending *spending;
    const Rules *proposed;
    const Audience *audience;
    const char *const *requesters; /* the ids of those who asked for a change, NULL-terminated */
    const Scope *scope;            /* of the thread at work; NULL if it has none */
    const McpFacts *mcp;
    const struct Automation *automation;
    const BranchFacts *branch;
    const MentionFacts *mention;
} PolicyRequest;

/* Fails with the first refusal, in the order in which the action lists its facts. */
G_GNUC_WARN_UNUSED_RESULT
bool policy_decide(const Rules *rules, const PolicyRequest *request, GError **error);
