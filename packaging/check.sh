#!/bin/sh
# Installs a package as docs/install.md says, then records and queries with it.
#
# Usage, as root: check.sh PACKAGE [FOLDER_TO_HIDE]...
# The install goes into overlays in a private mount namespace, so the machine stays as it was.
set -eu

if [ "$1" != --inside ]; then
    scratch=$(mktemp -d)
    trap 'rmdir "$scratch"' EXIT
    unshare --mount --propagation=private env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
        sh "$0" --inside "$scratch" "$@"
    exit
fi
scratch=$2
package=$scratch/${3##*/}
mount -t tmpfs -o mode=755 tmpfs "$scratch"
cp "$3" "$package"
shift 3
cd /

for folder in usr etc var; do
    mkdir "$scratch/$folder" "$scratch/$folder.work"
    mount -t overlay overlay "/$folder" \
        -o "lowerdir=/$folder,upperdir=$scratch/$folder,workdir=$scratch/$folder.work"
done
mkdir -p /var/lib/agentlog
for folder in "$@" /run /var/lib/agentlog; do
    if [ -d "$folder" ]; then mount -t tmpfs -o mode=755 tmpfs "$folder"; fi
done

expect() {
    [ "$2" = "$3" ] || { echo "$1: expected '$2', but got '$3'" >&2; exit 1; }
}

case $package in
*.deb) prefix=/usr && dpkg --install "$package" ;;
*) prefix=/usr/local && tar -xf "$package" -C $prefix --strip-components=1 ;;
esac
PATH=$prefix/bin:$PATH

search_path() { readelf --dynamic "$prefix/bin/$1" | sed -n 's/.*PATH).*\[\(.*\)\]/\1/p'; }
expect "agentlog's library path" '$ORIGIN/../lib/agentlog' "$(search_path agentlog)"
expect "the recorder's library path" '' "$(search_path agentlog-recorder)"
expect "the man page" .TH "$(gzip -dc $prefix/share/man/man1/agentlog-run.1.gz | grep -o '^\.TH')"
expect "bash's completion" agentlog \
    "$(bash -c ". $prefix/share/bash-completion/completions/agentlog; complete -p agentlog" | sed 's/.* //')"

# Takes the command that changes the user, if any.
record_and_query() {
    "$@" agentlog run --quiet -- cat /etc/passwd >/dev/null
    "$@" agentlog verify
    expect "recorded opens" 1 "$("$@" agentlog query --format csv \
        "SELECT count(*) FROM files JOIN execs USING (session, process)
         WHERE files.path = '/etc/passwd' AND argv[1] = 'cat'" | tail -n 1 | tr -d '\r')"
}
record_and_query

# A member of the group records with no sudo, through what the units specify.
setting() { sed -n "s/^$1=//p" $prefix/lib/systemd/system/agentlog-recorder*; }
[ "$prefix" = /usr ] || systemd-sysusers agentlog.conf
socket=$(setting ListenStream)
mkdir -p "${socket%/*}"
systemd-socket-activate --listen "$socket" --accept --inetd $(setting ExecStart) &
trap 'kill $!' EXIT
timeout 60 sh -c "until [ -S $socket ]; do sleep 0.1; done"
chgrp "$(setting SocketGroup)" "$socket"
chmod "$(setting SocketMode)" "$socket"
record_and_query setpriv --reuid=nobody --regid=65534 --groups="$(setting SocketGroup)"
