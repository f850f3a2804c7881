# CMake reserves the name "install".
thimble_library(installer base http lanes protocol)
thimble_embed(installer install_scripts
  scripts/browser.sh scripts/environment.sh scripts/launcher.sh scripts/project_python.sh scripts/toolchains.sh)
thimble_shell_functions(installer scripts/steps.sh)
