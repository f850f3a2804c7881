/* Git jobs: each is one operation on a mirror, in a confined process of its own, so that it can be killed.
 *
 *   op         arguments                        file   result
 *   probe      {push?}                                 {head, refs}; with `push`, as one who would push
 *   fetch      {max_bytes}                             {head, refs: {NAME: ID}}; a tag also has "NAME^{}"
 *   fetch_ref  {ref, max_bytes}                        {commit}: a ref that is no branch or tag; it stays loose
 *   loose      {commit}                                {loose}: whether the mirror has it, outside every branch and tag
 *   tidy       {}                                      removes what a killed fetch left behind
 *   pack       {wants, haves}                   out    {sizes}: packs that follow one another in the file
 *   inspect    {commit, pack_size, old, known,  in     an Inspection (results.h); needs a quarantine
 *               bases, approved, max_file_bytes, literals, whole_patch?}
 *   contains   {tip, commit}                           {contains}: whether the commit is in the history of the tip
 *   workflows  {tip, commit}                           {contains}: whether the tip or one of its first parents has
 *                                                      the .github/workflows of the commit, which is in the quarantine
 *   conflicts  {ours, theirs}                          {paths}: the first files in which a merge conflicts
 *   send       {commit, ref, old, force}               {said}; `old` is the tip that the remote must still have;
 *                                                      ERROR_PUSH_UNKNOWN if it was sent and got no answer
 *   lfs_get    {oid, size}                      out
 *   lfs_put    {oid, size, offset}              in     a negative offset is an object that the remote must have
 *
 * These read a tree. Each also takes {commit, path, changes}, with the changed files in its file (job/view.h):
 *
 *   list       {recursive}                             {entries: [{path, kind, size}], cut}
 *   show_list  {glob, offset}                          {text}
 *   respell    {}                                      {path}: see base/path.h
 *   read       {limit}                          out    {kind}
 *   find       {paths, limit}                   out    {files: [{path, size, problem}]}
 *   search     {pattern, glob, ignore_case, context,   {text}
 *               offset}
 *   recipe     {}                                      what the tree declares (declared/recipe.h)
 *   log        {count, offset}                         {text}
 *   blame      {start_line, end_line}                  {text}
 *   diff       {from, offset}                          {text}
 *   places     {from, lines: [{path, first, last}]}    {places}: for each, {old_path, old_line} if one hunk of the
 *                                                      patch has those lines, else {ranges} with those that it has
 *   changes    {from, patterns}                        the diffstat and the files of job/changes.c
 *   compose    {onto, message, name, email,     out    a ComposedCommit (results.h)
 *               time, committer_email?, signature?}
 *
 * A missing or mistyped argument is ERROR_INVALID. Only these may be left out: haves, old, from, onto, the commit of an
 * empty repository, and the options of list, search, log and blame.
 *
 * Only probe, the fetches, send and the two LFS operations are given the remote, and with it the network. */
#pragma once
#include <jansson.h>

#include "base/secret.h"
#include "base/wait.h"

#define REPO_TOKEN_USER "x-access-token"

enum { REPO_JOB_SOCKET = 3, REPO_JOB_FILE = 4 };

typedef struct {
    const char *op;
    json_t *args;           /* optional */
    const char *mirror;     /* its folder */
    const char *quarantine; /* a folder that inspect makes and the caller removes */
    const char *url;        /* http, https, or an absolute path */
    const char *token;      /* optional */
    const int *file;        /* optional */
    int64_t stall_s;        /* the job is killed after this long without progress */
    int64_t slack_s;        /* added to that, for work that cannot report its progress */
} RepoJob;

/* The result is untrusted. A refused token is ERROR_BAD_CREDENTIALS. On return the process is gone. */
json_t *repo_job_run(const RepoJob *job, Wait wait, GError **error);

/* The HTTP header that presents a token as git does. */
Secret *repo_authorization(const char *token);

/* Whether the text is a whole object id (SHA-1), or a whole LFS id (SHA-256), in lower case. Both accept NULL. */
bool repo_is_object_id(const char *text);
bool repo_is_lfs_id(const char *text);

/* Whether git accepts the name. Stricter than git: it also may not begin with a hyphen. */
bool repo_is_ref_name(const char *name);
