thimble_library(git_job browse repo http confine declared lanes PkgConfig::git2)
thimble_helper(thimble-git-job main.c git_job)
