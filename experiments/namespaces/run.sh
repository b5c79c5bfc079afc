#!/usr/bin/env bash
# A head and two workers as separate hosts on one Linux machine, with the run submitted as a job.
# Each has its own network namespace, home and /tmp, and there is no route out.
# Run it as root, with iproute2 and with azero[cluster] on the PATH: experiments/namespaces/run.sh
set -euo pipefail

base=$(mktemp -d /var/tmp/azero-hosts.XXXX)
prefix=azero$$
hosts=(1 2 3) # the head is 1
head=10.77.0.1

clean_up() {
    for name in switch "${hosts[@]}"; do
        ip netns pids "$prefix-$name" | xargs -r kill -9 || true
        ip netns delete "$prefix-$name" || true
    done 2>/dev/null
    rm -rf "$base"
}
trap clean_up EXIT

ip netns add "$prefix-switch"
ip -n "$prefix-switch" link add bridge0 up type bridge
token=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
for n in "${hosts[@]}"; do
    ip netns add "$prefix-$n"
    ip -n "$prefix-switch" link add "port$n" up master bridge0 type veth peer name eth0 netns "$prefix-$n"
    ip -n "$prefix-$n" address add "10.77.0.$n/24" dev eth0
    ip -n "$prefix-$n" link set eth0 up
    ip -n "$prefix-$n" link set lo up
    mkdir -p "$base/$n/tmp" "$base/$n/home"
    echo '{}' >"$base/$n/home/ray_bootstrap_config.yaml" # keeps Ray from probing cloud metadata
done

on() { # HOST COMMAND...: the other hosts' folders are hidden from it
    ip netns exec "$prefix-$1" env -i PATH="$PATH" HOME=/mnt XDG_CACHE_HOME=/mnt/cache \
        RAY_AUTH_MODE=token RAY_AUTH_TOKEN="$token" RAY_worker_niceness=0 \
        RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:// \
        sh -ec 'mount --bind "$0/tmp" /tmp; mount --bind "$0/home" /mnt; mount -t tmpfs none /var/tmp
                cd /mnt; exec "$@"' "$base/$1" "${@:2}"
}
start() {
    on "$1" ray start --node-ip-address="10.77.0.$1" --resources='{"TPU": 0}' --num-gpus=0 \
        --object-store-memory=200000000 --disable-usage-stats "${@:2}" >/dev/null
}
job() { on 1 ray job submit --address=http://127.0.0.1:8265 -- "$@"; }

start 1 --head --port=6379 --num-cpus=0
start 2 --address="$head:6379" --num-cpus=1
start 3 --address="$head:6379" --num-cpus=1

job azero train connect_four --out /mnt/run --time "${1:-90s}"
job azero match connect_four /mnt/run:sims=8 random --games 20
job azero rate connect_four /mnt/run/model.safetensors:sims=8 random --games 10 --out /mnt/ratings
grep -o '"workers": 2, "devices": 0, "nodes": 2' "$base/1/home/run/metrics.jsonl" | tail -1
test ! -e "$base/2/home/run"
echo "The run used both workers, and only the head has its files."
