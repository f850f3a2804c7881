#include "bot/store/workspaces.h"

#include "base/error.h"
#include "base/text.h"
#include "bot/store/sql.h"

static const char *const owners[] = {[OWNER_THREAD] = "thread",
                                     [OWNER_RECEIPT] = "receipt",
                                     [OWNER_BASE] = "base",
                                     [OWNER_COMPARISON] = "comparison",
                                     [OWNER_PROOF] = "proof",
                                     [OWNER_MCP] = "mcp",
                                     NULL};

typedef struct {
    int64_t id, thread, works_for;
    WorkspaceOwner owner;
    char *name, *agent;
} Stored;
ROW_TYPE(stored_row, Stored, COLUMN(Stored, id), NULLABLE(Stored, thread), COLUMN(Stored, works_for),
         ENUM_COLUMN(Stored, owner, owners), COLUMN(Stored, name), COLUMN(Stored, agent));
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stored, row_free)

#define SELECT_WORKSPACE "SELECT *, (SELECT id FROM threads WHERE workspace = name) AS thread FROM workspaces"

static WorkspaceRef *ref_of(const Stored *row, GError **error)
{
    if (!row)
        return or_null(fail(error, ERROR_NOT_FOUND, "there is no such workspace"));
    WorkspaceRef *ref = g_new(WorkspaceRef, 1);
    *ref = (WorkspaceRef){.id = row->id, .owner = row->owner, .thread = row->thread, .works_for = row->works_for};
    g_strlcpy(ref->name, row->name, sizeof ref->name);
    g_strlcpy(ref->agent, row->agent, sizeof ref->agent);
    return ref;
}

WorkspaceRef *workspace_ref_get(Store *store, int64_t id, GError **error)
{
    g_autoptr(Stored) row = NULL;
    bool read = store_one(store, &stored_row, &row, error, SELECT_WORKSPACE " WHERE id = ?", sql_int(id));
    return read ? ref_of(row, error) : NULL;
}

WorkspaceRef *workspace_ref_named(Store *store, const char *name, GError **error)
{
    g_autoptr(Stored) row = NULL;
    bool read = store_one(store, &stored_row, &row, error, SELECT_WORKSPACE " WHERE name = ?", sql_text(name));
    return read ? ref_of(row, error) : NULL;
}

WorkspaceRef *workspace_ref_add(Store *store, WorkspaceOwner owner, const char *agent, int64_t works_for,
                                GError **error)
{
    g_autofree char *name = text_random_hex(8);
    bool added = store_exec(store, error, "INSERT INTO workspaces (name, owner, agent, works_for) VALUES (?, ?, ?, ?)",
                            sql_text(name), sql_text(owners[owner]), sql_text(agent), sql_int(works_for));
    return added ? workspace_ref_named(store, name, error) : NULL;
}

GArray *workspace_refs_owned_by(Store *store, WorkspaceOwner owner, GError **error)
{
    return store_ints(store, error, "SELECT id AS value FROM workspaces WHERE owner != 'thread' AND owner = ?",
                      sql_text(owners[owner]));
}

bool workspace_ref_delete(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error, "DELETE FROM workspaces WHERE id = ?", sql_int(id));
}

bool workspace_ref_note_strangers_code(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error, "UPDATE workspaces SET has_strangers_code = 1 WHERE id = ?", sql_int(id));
}

bool workspace_ref_has_strangers_code(Store *store, int64_t id, bool *has, GError **error)
{
    return store_exists(store, has, error,
                        "SELECT 1 FROM workspaces w WHERE id = ? AND (has_strangers_code OR owner != 'proof' AND"
                        " (SELECT has_strangers_code FROM threads JOIN workspaces ON name = workspace"
                        " WHERE threads.id = w.works_for))",
                        sql_int(id));
}
