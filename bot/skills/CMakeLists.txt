thimble_library(skills conversation config workspaces repos PkgConfig::yaml)
thimble_embed(skills skills_scripts scripts/clear.sh scripts/finish.sh)
