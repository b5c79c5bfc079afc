#!/usr/bin/env bash
# Runs deploy/slurm.sbatch under a real SLURM of two nodes, which are namespaces of this machine.
# Each has its own host name, network and /tmp, and there is no route out.
# Run it as root in the checkout, with slurm-wlm, munge, iproute2 and azero on the PATH.
set -euo pipefail

base=$(mktemp -d /var/tmp/azero-slurm.XXXX)
prefix=azero$$
export SLURM_CONF=$base/slurm.conf HOME=$base/home XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
unset RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER # the nodes must reach one another
chmod 755 "$base"
mkdir -p "$base"/{home,state,tmp1,tmp2}
cp deploy/slurm.sbatch "$base"
cd "$base"

clean_up() {
    tail -n 30 slurm*.log slurm-*.out
    for n in 1 2; do
        ip netns pids "$prefix-$n" | xargs -r kill -9 || true
        ip netns delete "$prefix-$n" || true
    done 2>/dev/null
    rm -rf "$base"
}
trap 'set +e; clean_up' EXIT

for n in 1 2; do ip netns add "$prefix-$n"; done
ip -n "$prefix-1" link add eth0 type veth peer name eth0 netns "$prefix-2"
for n in 1 2; do
    ip -n "$prefix-$n" address add "10.78.0.$n/24" dev eth0
    ip -n "$prefix-$n" link set eth0 up
    ip -n "$prefix-$n" link set lo up
done
printf '127.0.0.1 localhost\n10.78.0.1 node1\n10.78.0.2 node2\n' >hosts
on() { # NODE COMMAND...
    ip netns exec "$prefix-$1" unshare --uts sh -ec \
        'hostname "node$0"; mount --bind hosts /etc/hosts; mount --bind "tmp$0" /tmp; exec "$@"' "$@"
}

cat >slurm.conf <<CONF
ClusterName=azero
SlurmctldHost=node1
SlurmUser=root
AuthInfo=socket=$base/munge.socket,cred_expire=10
StateSaveLocation=$base/state
SlurmdSpoolDir=$base/spool-%n
SlurmctldPidFile=$base/slurmctld.pid
SlurmdPidFile=$base/slurmd-%n.pid
SlurmdLogFile=$base/slurmd-%n.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=node[1-2] CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
echo CgroupPlugin=cgroup/v1 >cgroup.conf # nothing here uses cgroups, and v2 would need systemd
mungekey --keyfile=munge.key
on 1 munged --force --key-file="$base/munge.key" --socket="$base/munge.socket" \
    --pid-file="$base/munge.pid" --log-file="$base/munge.log" --seed-file="$base/munge.seed"
on 1 slurmctld
for n in 1 2; do on "$n" slurmd; done

await() { # COMMAND...
    for _ in $(seq 600); do "$@" 2>/dev/null && return; sleep 1; done
    echo "gave up waiting for: $*" && false
}
learning_on_both() { # since that start
    awk -v start="$1" '/"kind": "start"/ { n++ } n == start && /policy_loss/ && /"nodes": 2/ { ok = 1 }
                       END { exit !ok }' run/metrics.jsonl
}
has_ended() { test -z "$(on 1 squeue --noheader)"; }
saved() { basename "$(printf '%s\n' run/checkpoints/* | tail -1)"; }

# With no checkpoint due for an hour, only a signal can make it save.
job=$(on 1 sbatch --parsable --nodes=2 --time=60 slurm.sbatch run 1 tic_tac_toe \
    --set=network.{channels=8,blocks=1} --set=checkpoints.{every,early}=1h --set=evaluation.share=0)
await learning_on_both 1
on 1 scancel --batch --signal=USR1 "$job" # the warning that precedes the time limit
await learning_on_both 2
warned=$(saved)
on 1 scancel "$job"
await has_ended
cancelled=$(saved)
((0 < 10#$warned && 10#$warned < 10#$cancelled))
grep -q "\"kind\": \"start\".*\"steps\": $((10#$warned))}" run/metrics.jsonl

on 1 sbatch --wait slurm.sbatch run 0.001 tic_tac_toe # it has had that long already
test "$(saved)" = "$cancelled"
echo "It saved step $warned on the warning, resumed that on both nodes, and saved $cancelled when cancelled."
