#!/bin/sh
# Runs in the guest as a service, once in each boot, and then powers it off.
set -eu
trap 'systemctl poweroff' EXIT

check() {
    [ "$2" = "$3" ] || { echo "FAILED: $1: expected '$2', but got '$3'"; exit 1; }
    echo "ok: $1"
}
wait_until() { timeout 300 sh -c "until $1; do sleep 0.5; done" || { echo "FAILED: waiting until $1"; exit 1; }; }
ask() { agentlog query -s "$1" --format csv "$2" | tail -n +2 | tr -d '\r'; }
# A login of its own, with PAM and so with a scope.
login() { systemd-run --quiet --wait --pipe runuser --login "$1" --command "$2" </dev/null; }

# Starts the session $2 for the user $1. When it is told to end, it takes its time and writes a file.
start_agent() {
    systemd-run --quiet runuser --login "$1" --command "agentlog run --quiet --name $2 -- \
        sh -c 'trap \"sleep 3; : >$2.last; exit\" TERM; trap : HUP; : >$2.ready; while :; do sleep 1; done' & \
        wait"
    wait_until "[ -e /home/$1/$2.ready ]"
}

saw_the_end() {
    check "$1" complete,1 "$(ask "$2" "SELECT verdict, (SELECT count(*) FROM files WHERE path LIKE '%.last') FROM sessions")"
}

first() {
    echo guest >/etc/hostname
    echo '127.0.0.1 localhost guest' >/etc/hosts
    hostname guest
    useradd --create-home member
    useradd --create-home sudoer
    echo 'sudoer ALL = NOPASSWD: /usr/bin/agentlog-recorder' >/etc/sudoers.d/agentlog

    dpkg --install /tests/agentlog.deb >/dev/null
    check "the package makes the group" agentlog "$(getent group agentlog | cut -d: -f1)"
    echo 'member ALL = NOPASSWD: ALL' >/etc/sudoers.d/once
    login member 'agentlog enable --yes --socket --keep 90d' >/dev/null
    rm /etc/sudoers.d/once
    check "the socket and the timer are on" "active active" \
        "$(systemctl is-active agentlog-recorder.socket agentlog-prune@90d.timer | xargs)"
    useradd --create-home stranger
    check "a stranger cannot record" 125 "$(login stranger 'agentlog run --quiet -- true 2>/dev/null; echo $?')"

    printf '#!/bin/sh\nsudo -n true; systemd-run --quiet --user --wait true\n' >/usr/local/bin/claude
    chmod +x /usr/local/bin/claude
    login member claude 2>/dev/null
    check "an agent's name records it; a refused sudo and systemd-run are medium" \
        "hand_off,medium privilege_gained,medium" \
        "$(ask last "SELECT DISTINCT rule, severity FROM findings WHERE severity <> 'low' ORDER BY rule" | xargs)"
    systemctl start agentlog-prune@90d.service
    check "pruning keeps a new session" 1 "$(ask last 'SELECT count(*) FROM sessions')"

    start_agent sudoer logout
    loginctl terminate-user sudoer
    wait_until 'agentlog verify logout >/dev/null'
    saw_the_end "a recorder that sudo started outlives a logout" logout

    start_agent member socket
    start_agent sudoer sudo
    dpkg --install /tests/agentlog.deb >/dev/null
    check "an upgrade leaves sessions and the socket running" "live active" \
        "$(ask socket 'SELECT verdict FROM sessions') $(systemctl is-active agentlog-recorder.socket)"
}

second() {
    saw_the_end "at shutdown the socket's recorder sees the agent end" socket
    saw_the_end "at shutdown a recorder that sudo started sees the agent end" sudo
    check "the socket is back after a boot" 0 "$(login member 'agentlog run --quiet -- true; echo $?')"

    start_agent member removal
    dpkg --purge agentlog >/dev/null
    check "removal leaves no unit and no socket" "" "$(find /etc/systemd/system /run/agentlog -name 'agentlog*.*' -o -name '*.sock')"
    printf '#!/bin/sh\necho started\n' >/usr/local/bin/claude
    check "agents still start" started "$(login member claude)"
    loginctl terminate-user member
    dpkg --install /tests/agentlog.deb >/dev/null
    wait_until 'agentlog verify removal >/dev/null'
    saw_the_end "a session outlives the removal" removal
}

old_processor() {
    check "a processor without AVX2 is named" 1 "$(agentlog sessions 2>&1 | grep -c 'lacks AVX2')"
}

"$BOOT"
echo all passed
