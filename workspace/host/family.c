#include "workspace/host/family.h"

#include <signal.h>

#include "base/wait.h"

enum { FREEZE_ROUNDS = 10, END_TIMEOUT_S = 5 };

/* The first of that name from the top, so that no command can pose as it. */
const CensusEntry *family_find_guest(const Census *census, pid_t sandbox)
{
    const CensusEntry *outermost = census_find(census, sandbox);
    g_autoptr(GPtrArray) tree = g_ptr_array_new();
    if (outermost)
        census_add_tree(tree, outermost);
    for (unsigned i = 0; i < tree->len; i++)
        if (g_str_equal(((const CensusEntry *)tree->pdata[i])->name, "thimble-guest"))
            return tree->pdata[i];
    return NULL;
}

static void family_free(void *data)
{
    Family *family = data;
    g_ptr_array_unref(family->members);
    g_free(family);
}

GPtrArray *families_list(const Census *census, pid_t sandbox)
{
    GPtrArray *families = g_ptr_array_new_with_free_func(family_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    const CensusEntry *guest = family_find_guest(census, sandbox);
    for (const CensusEntry *child = guest ? guest->first_child : NULL; child; child = child->next_sibling) {
        /* Processes whose supervisor has gone fall to the guest one by one, but still share a session. */
        pid_t id = child->session == guest->session ? child->pid : child->session;
        Family *family = g_hash_table_lookup(by_id, GINT_TO_POINTER(id));
        if (!family) {
            family = g_new(Family, 1);
            *family = (Family){.id = id, .started = child->started, .members = g_ptr_array_new()};
            g_hash_table_insert(by_id, GINT_TO_POINTER(id), family);
            g_ptr_array_add(families, family);
        }
        family->started = MIN(family->started, child->started);
        census_add_tree(family->members, child);
    }
    return families;
}

static bool is_supervisor(const Family *family, const CensusEntry *member)
{
    return member == family->members->pdata[0] && member->threads == 1 && g_str_has_prefix(member->name, "thimble");
}

static bool needs_signal(const CensusEntry *member, int signal_number)
{
    bool dead = member->state == 'Z' && member->threads <= 1;
    return !dead && (signal_number != SIGSTOP || member->state != 'T');
}

static bool signal_chosen(pid_t sandbox, FamilyChoice choice, int signal_number)
{
    g_autoptr(Census) census = census_take();
    g_autoptr(GPtrArray) families = families_list(census, sandbox);
    bool found = false;
    for (unsigned i = 0; i < families->len; i++) {
        const Family *family = families->pdata[i];
        if ((choice.id && family->id != choice.id) || family->started < choice.since)
            continue;
        for (unsigned m = 0; m < family->members->len; m++) {
            const CensusEntry *member = family->members->pdata[m];
            if (is_supervisor(family, member) || !needs_signal(member, signal_number))
                continue;
            census_signal(member, signal_number);
            found = true;
        }
    }
    return found;
}

bool families_end(pid_t sandbox, FamilyChoice choice)
{
    /* Stopped first: a fork bomb would fill each place that a kill frees. */
    for (int round = 0; round < FREEZE_ROUNDS && signal_chosen(sandbox, choice, SIGSTOP); round++)
        continue;
    Wait wait = wait_seconds(END_TIMEOUT_S, NULL);
    bool found = signal_chosen(sandbox, choice, SIGKILL);
    while (found && wait_sleep(0.01, wait, NULL) && signal_chosen(sandbox, choice, SIGKILL))
        continue;
    return found;
}
