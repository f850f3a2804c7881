#!/bin/bash
# PID 1 of the virtual machine in test_workspace_cgroup2.py. It arranges control groups as systemd does, runs Thimble
# in them, and prints what happens under "=== NAME" headings.
export PATH=/usr/bin THIMBLE_STATE_DIR=/tmp/state
GROUP=/sys/fs/cgroup/thimble.service
USER_ID=1234

mount -t devtmpfs devtmpfs /dev
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs -o mode=1777 tmpfs /tmp
mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup
ip link set lo up
echo "+memory +pids +cpu" >/sys/fs/cgroup/cgroup.subtree_control

section() {
    printf '\n=== %s\n' "$1"
    shift
    "$@" 2>&1 | cat
}

await() {
    for _ in {1..300}; do
        "$@" && return
        sleep 1
    done
    section "gave up waiting for $*" cat /tmp/log
    reboot -f
}

# Starts the service as the only process of its group, as a unit with Delegate=yes is.
serve() {
    mkdir $GROUP
    chown "$1" $GROUP $GROUP/cgroup.{procs,subtree_control}
    [[ -z ${2:-} ]] || echo "$2" >$GROUP/cgroup.procs
    chown -R "$1" /tmp/state/service
    rm -f /tmp/log
    (echo 0 >$GROUP/cgroup.procs && exec /usr/bin/setpriv --reuid "$1" --regid "$1" --clear-groups thimble serve) 2>/tmp/log &
    service=$!
    await grep -qs "ready on" /tmp/log
}

new_state() {
    rm -rf /tmp/state
    mkdir -p /tmp/state/install
    mkdir -m 700 /tmp/state/service
    echo '{"image": null, "binds": [], "path": [], "env": {}, "lanes": {}, "toolchains": [],
        "proxy": null, "no_proxy": null, "ca_bundle": null}' >/tmp/state/install/install.json
    chown -R "$1" /tmp/state
}

groups() {
    find $GROUP -mindepth 1 -type d
}

no_host_group() {
    [[ $(groups) == "$GROUP/thimble-service" ]]
}

exercise() {
    local who=$1
    new_state "$2"
    serve "$2"
    # With two grants none is the default, so the machine needs no git.
    chown -R "$3" /remotes
    section "$who set-up" sh -c 'thimble grant add a/one --url /remotes/one.git && thimble grant add a/two --url /remotes/one.git &&
        thimble config set memory_mb 64 && thimble config set max_processes 40 && thimble config set cpu_percent 80 &&
        thimble config set min_free_disk_mb 0 &&
        thimble sandbox enable --confirm-ready'
    section "$who status" thimble sandbox status --json
    section "$who memory" thimble ask --thread t '!run tail /dev/zero; sleep 600'
    section "$who processes" thimble ask --thread t '!run for i in {1..60}; do sleep 600 & done; wait'
    # shellcheck disable=SC2016
    section "$who afterwards" thimble ask --thread t '!run echo fine $((6*7))'
    section "$who files" sh -c "cd $GROUP/thimble-*-*/workspace-* && grep . memory.max pids.max cpu.max"

    kill -9 "$(pidof thimble-host | tr ' ' '\n' | sort -n | tail -1)"
    await grep -qs "host ended" /tmp/log
    section "$who status after the host" thimble sandbox status --json
    section "$who groups after the host" groups
    section "$who again" thimble ask --thread t '!run sleep 600 &'
    kill -9 "$service"
    await no_host_group
    section "$who groups after the service" groups
    section "$who log" cat /tmp/log
    await rmdir $GROUP/thimble-service $GROUP
}

exercise root 0 65529
exercise user $USER_ID $USER_ID

sleep 600 &
new_state 0
serve 0 $!
section "shared status" thimble sandbox status --json
section "shared groups" groups
section end true
reboot -f
