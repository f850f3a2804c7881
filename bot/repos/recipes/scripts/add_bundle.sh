# shellcheck shell=bash
# Every Ruby has Bundler, but Debian names its program after the version. $GEM_HOME/bin is on PATH.
! command -v bundle && [[ $GEM_HOME ]] && mkdir -p "$GEM_HOME/bin" || exit 0
cat >"$GEM_HOME/bin/bundle" <<'PROGRAM'
#!/usr/bin/env ruby
load Gem.activate_bin_path("bundler", "bundle", ">= 0.a")
PROGRAM
chmod +x "$GEM_HOME/bin/bundle"
