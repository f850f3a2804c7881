thimble_library(git_job repo http confine declared PkgConfig::git2)
thimble_helper(thimble-git-job main.c git_job)
