#!/bin/sh
# Runs a script on a machine of its own, which has Docker, Podman and the user `dev`.
#
# Usage, as root: machine.sh ENGINES SCRATCH PROGRAMS SCRIPT
# ENGINES has Debian's packages, unpacked. Only SCRATCH outlives the script, and every process ends with it.
set -eu
engines=$1 scratch=$2 programs=$3 script=$4

if [ $$ != 1 ]; then
    own=$(findmnt -nft cgroup2 -o target)$(sed -n 's/^0:://p' /proc/self/cgroup)/${scratch##*/}
    mkdir "$own"
    trap 'find "$own" -depth -type d -exec rmdir {} + || :' EXIT
    sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$own" timeout --signal=KILL 150 \
        unshare --pid --fork --kill-child --mount-proc --cgroup --net --uts sh "$0" "$@"
    exit
fi

mount -t cgroup2 none /sys/fs/cgroup
mkdir /sys/fs/cgroup/init
echo 1 >/sys/fs/cgroup/init/cgroup.procs
mount --make-rshared /
hostname box
ip link set lo up

layers=$scratch/layers
mkdir "$layers"
mount -t tmpfs -o mode=755 layers "$layers"
for top in usr etc opt var; do
    mkdir "$layers/$top" "$layers/$top.work" "$layers/$top.new"
    lower=/$top$(if [ -d "$engines/$top" ]; then echo ":$engines/$top"; fi)
    mount -t overlay overlay -o "lowerdir=$lower,upperdir=$layers/$top,workdir=$layers/$top.work" "$layers/$top.new"
done
cp "$engines/bin/busybox" "$layers"
mkdir -p "$layers/bin" "$layers/usr.new/local"
cp "$programs/agentlog" "$programs/agentlog-hook" "$programs/agentlog-recorder" "$layers/bin"
mount --bind "$scratch" "$layers/var.new${scratch#/var}"
for top in usr etc opt; do mount --bind "$layers/$top.new" "/$top"; done
mount -t tmpfs -o mode=755 local /usr/local
mkdir -p /usr/local/bin /usr/local/sbin /usr/local/lib/agentlog
mount --bind "$(dirname "$(ldd "$programs/agentlog" | grep -o '/[^ ]*libduckdb.so' | xargs realpath)")" /usr/local/lib/agentlog
mount --bind "$layers/bin" /usr/local/bin
mkdir -p /opt/image/bin /opt/image/etc /opt/image/root/.ssh /opt/image/tmp
cp "$layers/busybox" /opt/image/bin
mount --rbind "$layers/var.new" /var
cd "$scratch/home/work"
mkdir -p /var/lib/docker /var/lib/containers "$scratch/docker"
mount --bind "$scratch/docker" /var/lib/docker
mount -t tmpfs -o mode=755 containers /var/lib/containers
mkdir -p /etc/docker /run/user/4100
rm -rf /etc/docker/* /etc/agentlog /etc/containers/containers.conf.d

echo "dev:x:4100:4100::$HOME:/bin/sh" >>/etc/passwd
printf 'dev:x:4100:\ndocker:x:4101:dev\n' >>/etc/group
echo dev:200000:65536 | tee /etc/subuid >/etc/subgid
echo 'dev:*:20000::::::' >>/etc/shadow
echo '127.0.0.1 localhost box' >/etc/hosts
chown 0:0 /usr/bin/newuidmap /usr/bin/newgidmap
chmod 4755 /usr/bin/newuidmap /usr/bin/newgidmap
chown -R dev:dev "$HOME" /run/user/4100
printf '[containers]\nnetns = "none"\ndefault_ulimits = []\ndefault_sysctls = []\n[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n' \
    >/etc/containers/containers.conf

for tool in $(/opt/image/bin/busybox --list); do [ -e "/opt/image/bin/$tool" ] || ln -s busybox "/opt/image/bin/$tool"; done
printf 'root:x:0:0::/root:/bin/sh\n' >/opt/image/etc/passwd
echo 'an image key' >/opt/image/root/.ssh/id_rsa
chmod 1777 /opt/image/tmp
tar -C /opt/image -cf /opt/image.tar .

# Without a bus to try, Podman would start one.
export XDG_RUNTIME_DIR=/run/user/4100 DBUS_SESSION_BUS_ADDRESS=unix:path=/run/no-bus

start_docker() {
    dockerd --bridge=none --iptables=false >"$scratch/docker.log" 2>&1 &
    timeout 60 sh -c 'until docker info >/dev/null 2>&1; do sleep 0.1; done'
    docker import /opt/image.tar box >/dev/null
}

as_dev() { setpriv --reuid=dev --regid=dev --init-groups "$@"; }

# Records the session $1, in which an agent that runs as `dev` makes a tool call of each further argument.
session() {
    name=$1
    shift
    jq -n '$ARGS.positional | map({run: ., approver: "person"})' --args "$@" >/opt/plan.json
    agentlog run --quiet --name "$name" --user dev -- \
        python3 /opt/agent.py /usr/local/bin/agentlog /opt/plan.json
}

cp "${0%/*}/../answers/workloads/agent.py" /opt
eval "$script"
