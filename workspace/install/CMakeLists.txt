thimble_library(install base http lanes protocol)
thimble_embed(install install_scripts
  scripts/browser.sh scripts/environment.sh scripts/launcher.sh scripts/toolchains.sh)
