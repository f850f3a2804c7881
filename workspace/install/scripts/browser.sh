#!/bin/sh
# Thimble's Chromium, for a project's own tests. The workspace is its sandbox. The other flags stop it from looking up
# its maker's hosts, which would be reported as blocked.
closed=http://127.0.0.1:1
features=AutofillServerCommunication,NetworkTimeServiceQuerying,OptimizationHints,Translate,MediaRouter
features=$features,AimEnabled,AimServerEligibilityEnabled,AimServerRequestOnStartupEnabled,PreconnectToSearch

# Only the last such list counts, so the caller's is merged with ours.
for argument; do
    shift
    case $argument in
    --disable-features=*) features=$features,${argument#*=} ;;
    *) set -- "$@" "$argument" ;;
    esac
done
exec "$THIMBLE_BROWSER" --no-sandbox --disable-background-networking --disable-component-update --disable-sync \
    --no-first-run --gaia-url=$closed --gcm-checkin-url=$closed --component-updater=url-source=$closed \
    --disable-features="$features" "$@"
