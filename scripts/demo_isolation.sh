# shellcheck shell=bash
# Whether this machine can isolate a workspace, found out with nothing installed or built. It must run on macOS's
# bash 3.2. `thimble sandbox check` is the full test.

CONTAINER_OPTIONS="--security-opt seccomp=unconfined --security-opt apparmor=unconfined"
CONTAINER_OPTIONS="$CONTAINER_OPTIONS --security-opt systempaths=unconfined"

# cannot_isolate CAUSE ADVICE COMMAND: ends the shell, so call check_isolation in a subshell.
cannot_isolate() {
    printf 'Thimble cannot isolate a workspace here: %s.\n\n%s\n\n    %s\n' "$@"
    exit 1
}

needs_container() {
    cannot_isolate "$1" "$2" "docker run --rm -it $CONTAINER_OPTIONS -v \"\$PWD:/thimble\" -w /thimble debian:12 ./run demo"
}

kernel_says() {
    [[ $(cat "/proc/sys/$1" 2>/dev/null) == "$2" ]]
}

# Workspaces never run as root, who may be allowed what others are not.
as_worker() {
    if ((EUID == 0)); then
        setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
    else
        "$@"
    fi
}

can_unshare() {
    as_worker unshare --user --map-root-user "$@" true 2>/dev/null
}

explain_refused_namespaces() {
    local restart="Start the container again with these options, from the project's folder:"
    if can_unshare --mount --net --pid --fork; then
        needs_container "parts of /proc are masked, as in a container (systempaths=unconfined lifts that)" "$restart"
    elif can_unshare; then
        needs_container "the container's AppArmor profile forbids mounts (apparmor=unconfined lifts that)" "$restart"
    elif grep -q '^Seccomp:[[:space:]]*2' /proc/self/status; then
        needs_container "the container's seccomp filter forbids namespaces (seccomp=unconfined lifts that)" "$restart"
    fi
    cannot_isolate "the kernel refuses a user namespace" \
        "Run the demo outside any chroot, on a kernel with user namespaces. This must succeed:" \
        "unshare --user --map-root-user --mount --net --pid --fork --mount-proc true"
}

check_isolation() {
    local system launcher
    system=$(uname -s)
    launcher=$(pwd -P)/build/libexec/thimble/thimble-launcher
    [[ $system == Linux ]] ||
        needs_container "workspaces are made of Linux namespaces, and this is ${system/Darwin/macOS}" \
            "Run the demo in a Linux container:"
    ! kernel_says user/max_user_namespaces 0 ||
        cannot_isolate "user namespaces are switched off" "Switch them on:" "sudo sysctl -w user.max_user_namespaces=15000"
    ! kernel_says kernel/unprivileged_userns_clone 0 ||
        cannot_isolate "user namespaces are for root only" "Allow them:" "sudo sysctl -w kernel.unprivileged_userns_clone=1"
    if kernel_says kernel/apparmor_restrict_unprivileged_userns 1; then
        # The profile covers the launcher alone, so `unshare` would prove nothing either way.
        grep -qsF "$launcher" /etc/apparmor.d/thimble* && return
        cannot_isolate "AppArmor lets only programs with a profile use user namespaces, as on Ubuntu 24.04" \
            "Load the profile that comes with Thimble, then run the demo again:" \
            "sudo packaging/apparmor/install.sh $(printf %q "$launcher")"
    fi
    can_unshare --mount --net --pid --fork --mount-proc || explain_refused_namespaces
}
