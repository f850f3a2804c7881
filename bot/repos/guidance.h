/* Shows the model a repository's AGENTS.md and CLAUDE.md, marked as data, or says why one cannot be shown. */
#pragma once
#include "bot/repos/tree.h"

void guidance_show_checkout(Repos *repos, const Context *context, const CheckoutRow *row, GString *out);
void guidance_show_tree(const Context *context, const Tree *tree, GString *out);
