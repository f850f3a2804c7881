/* Gives the readers of declarations a tree's files. */
#pragma once
#include "declared/declared.h"
#include "git/repo/job/view.h"

RepoFiles tree_files(View *view);
