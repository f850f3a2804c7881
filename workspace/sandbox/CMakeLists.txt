thimble_library(sandbox downloader proc protocol base PkgConfig::seccomp)
thimble_helper(thimble-launcher launcher_main.c)
target_sources(thimble-launcher PRIVATE ../gateway/passing.c)
