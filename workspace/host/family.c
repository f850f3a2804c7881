#include "workspace/host/family.h"

#include <signal.h>

#include "base/wait.h"

enum { FREEZE_ROUNDS = 10, END_TIMEOUT_S = 5 };

/* The guest is the only child of the outermost process. */
static const CensusEntry *find_guest(const Census *census, pid_t sandbox)
{
    const CensusEntry *outermost = census_find(census, sandbox);
    return outermost ? outermost->first_child : NULL;
}

bool family_is_supervisor(const Family *family, const CensusEntry *member)
{
    return member->pid == family->id && member->threads == 1 && g_str_has_prefix(member->name, "thimble");
}

int64_t family_weigh(const Family *family, Weight weight)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < family->members->len; i++)
        sum += weight(family->members->pdata[i]);
    return sum;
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
    const CensusEntry *guest = find_guest(census, sandbox);
    for (const CensusEntry *child = guest ? guest->first_child : NULL; child; child = child->next_sibling) {
        Family *family = g_new(Family, 1);
        *family = (Family){.id = child->pid, .started = child->started, .members = g_ptr_array_new()};
        census_add_tree(family->members, child);
        g_ptr_array_add(families, family);
    }
    return families;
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
            if (family_is_supervisor(family, member) || !needs_signal(member, signal_number))
                continue;
            census_signal(member, signal_number);
            found = true;
        }
    }
    return found;
}

void families_end(pid_t sandbox, FamilyChoice choice)
{
    /* Stopped first: a fork bomb would fill each place that a kill frees. */
    for (int round = 0; round < FREEZE_ROUNDS && signal_chosen(sandbox, choice, SIGSTOP); round++)
        continue;
    Wait wait = wait_seconds(END_TIMEOUT_S, NULL);
    while (signal_chosen(sandbox, choice, SIGKILL) && wait_sleep(0.01, wait, NULL))
        continue;
}

void families_end_guest(pid_t sandbox)
{
    Wait wait = wait_seconds(END_TIMEOUT_S, NULL);
    do {
        g_autoptr(Census) census = census_take();
        const CensusEntry *guest = find_guest(census, sandbox);
        if (!guest || !needs_signal(guest, SIGKILL))
            return;
        census_signal(guest, SIGKILL);
    } while (wait_sleep(0.01, wait, NULL));
}
