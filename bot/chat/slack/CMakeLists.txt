thimble_library(slack alerts agent conversation config store http base PkgConfig::websockets PkgConfig::ssl PkgConfig::crypto)
thimble_embed(slack slack_files manifest.json)
