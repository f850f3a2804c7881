thimble_library(slack agent conversation rules store http base PkgConfig::websockets)
thimble_embed(slack slack_files manifest.json)
