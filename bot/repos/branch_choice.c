#include "bot/repos/branch_choice.h"

#include "base/regex.h"
#include "base/secret.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/gate.h"
#include "bot/store/branches.h"

void branch_choice_clear(BranchChoice *choice)
{
    g_free(choice->name);
    g_free(choice->base);
}

static bool check_new_name(const Context *context, const Source *source, const char *name, const char *prefix,
                           GError **error)
{
    g_autofree char *masked = secret_mask(name);
    if (!g_regex_match(REGEX("\\A[\\w./-]{1,200}\\z", 0), name, 0, NULL) || !g_str_equal(masked, name))
        return fail(error, ERROR_BRANCH_NOT_ALLOWED,
                    "a branch's name may have 200 letters, digits, dots, slashes and hyphens, and no secret" NEXT_STEP
                    "Choose a short name, such as fix-login.");
    g_autoptr(Branch) row = NULL;
    if (!branch_get(source->repos->store, context->thread->id, source->mirror, name, &row, error))
        return false;
    g_autofree char *ref = g_strconcat(HEADS, name, NULL);
    RefFacts facts = {.ref = ref,
                      .commit = "",
                      .default_branch = source->default_branch,
                      .remote_tip = source_tip(source, name),
                      .owner = gate_owner(row ? row->thread : 0, context->thread->id),
                      .last_pushed = row ? row->pushed : NULL,
                      .prefix = prefix};
    return gate_check_ref(&facts, error);
}

/* Sets the choice if the name is that of the present branch or an earlier one. */
static bool find_own(Store *store, const CheckoutRow *row, const char *name, BranchChoice *choice, GError **error)
{
    if (g_str_equal(name, row->branch))
        choice->base = g_strdup(row->base);
    else if (!checkout_former_base(store, row, name, &choice->base, error))
        return false;
    choice->name = choice->base ? g_strdup(name) : NULL;
    return true;
}

static bool choose_in_place(const Source *source, Opening opening, BranchChoice *choice, GError **error)
{
    Start start;
    const char *tip = source_tip(source, opening.branch);
    if (!gate_check_not_deleted(opening.branch, tip, error) || !source_find_start(source, opening.ref, &start, error))
        return false;
    *choice = (BranchChoice){g_strdup(opening.branch), g_strdup(start.base), .commit = tip};
    return true;
}

bool branch_choose(const Context *context, Source *source, const CheckoutRow *row, Opening opening,
                   BranchChoice *choice, GError **error)
{
    if (opening.in_place)
        return choose_in_place(source, opening, choice, error);
    Store *store = source->repos->store;
    g_autofree char *prefix = setting_text(source->repos->config, SETTING_branch_prefix);
    g_autofree char *name = g_strconcat(g_str_has_prefix(opening.branch, prefix) ? "" : prefix, opening.branch, NULL);
    /* As it was typed first, since an earlier branch may have an earlier prefix. */
    if (!find_own(store, row, opening.branch, choice, error) ||
        (!choice->name && !find_own(store, row, name, choice, error)))
        return false;
    choice->is_new = !choice->name;
    const char *base = choice->base ?: row->base;
    Start start;
    if (!source_find_start(source,
                           choice->is_new && opening.ref ? opening.ref
                           : source_tip(source, base)    ? base
                                                         : NULL,
                           &start, error))
        return false;
    choice->commit = start.commit;
    if (!choice->is_new)
        return true;
    choice->name = g_steal_pointer(&name);
    choice->base = g_strdup(start.base);
    return check_new_name(context, source, choice->name, prefix, error);
}

char *branch_rename_for_prefix(const Context *context, const Source *source, const char *branch, bool was_pushed)
{
    g_autofree char *prefix = setting_text(source->repos->config, SETTING_branch_prefix);
    return was_pushed || g_str_has_prefix(branch, prefix) ? NULL : checkout_new_branch(context, source);
}
