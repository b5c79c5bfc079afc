#!/usr/bin/env bash
# Trains on every node of an allocation, and requeues itself until the run has had its hours.
#
#     sbatch [SBATCH OPTIONS] deploy/slurm.sbatch RUN HOURS GAME [OPTIONS OF azero train]
#
# Submit it with azero's environment active. RUN must be on a file system that the nodes share.
#
#SBATCH --job-name=azero
#SBATCH --ntasks-per-node=1
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
usage="usage: sbatch slurm.sbatch RUN HOURS GAME [OPTIONS]"
run=${1:?$usage} hours=${2:?$usage} game=${3:?$usage}
shift 3

seconds_left=$(python - "$run" "$hours" <<'PYTHON'
import contextlib, json, pathlib, sys

used = [0]
for path in pathlib.Path(sys.argv[1]).glob("checkpoints/*/counters.json"):
    with contextlib.suppress(ValueError):  # azero passes over a damaged checkpoint too
        used.append(json.loads(path.read_text())["seconds"])
print(round(3600 * float(sys.argv[2]) - max(used)))
PYTHON
)
if ((seconds_left <= 0)); then
    echo "$run has had its $hours hours."
    exit 0
fi

# The token is new for each start, and is in no file and on no command line.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_worker_niceness=0
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0 # or each node would hold up the job's end for 30 s
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled://
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} PYTHONUSERBASE=${PYTHONUSERBASE:-$HOME/.local}
scratch=$(mktemp -d /tmp/azero.XXXXXX) # a short path, since it holds Ray's sockets
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

# Port 0 is any free one, so that jobs can share a node. Looking for TPUs would ask a cloud.
options=(--block --disable-usage-stats --resources='{"TPU": 0}' --object-store-memory=1000000000
    --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)

# The learner runs on this node. It has the first GPU, and shares it only if there is no other.
IFS=, read -ra gpus <<<"${CUDA_VISIBLE_DEVICES:-}"
spare=("${gpus[@]:${#gpus[@]} > 1}")
all_gpus=$((${#spare[@]} + (SLURM_JOB_NUM_NODES - 1) * ${#gpus[@]}))
learner_cpus=$((${#gpus[@]} ? 2 : SLURM_CPUS_ON_NODE / 2))
head_cpus=$((SLURM_CPUS_ON_NODE - learner_cpus - ${#spare[@]}))

echo '{}' >"$scratch/ray_bootstrap_config.yaml" # in its home, this stops Ray's metadata probes
HOME=$scratch CUDA_VISIBLE_DEVICES=$(IFS=,; echo "${spare[*]}") \
    ray start --head --port=0 --temp-dir="$scratch" --include-dashboard=false --no-monitor \
    --num-cpus=$((head_cpus > 0 ? head_cpus : 1)) --num-gpus=${#spare[@]} "${options[@]}" >/dev/null &
head=$!
until [[ -s $scratch/ray_current_cluster ]]; do
    kill -0 $head # ends the job if Ray could not start
    sleep 1
done
address=$(<"$scratch/ray_current_cluster")

if ((others = SLURM_JOB_NUM_NODES - 1)); then
    # shellcheck disable=SC2016 # each node expands these itself
    srun --relative=1 --nodes=$others --ntasks=$others --whole --cpu-bind=none --wait=0 \
        --kill-on-bad-exit=0 bash -ec '
            mkdir -m 700 "$0" || test -O "$0"
            trap "rm -rf $0" EXIT
            ray start --num-cpus=$((SLURM_CPUS_ON_NODE > $1 ? SLURM_CPUS_ON_NODE - $1 : 1)) \
                --num-gpus="$1" "${@:2}" >/dev/null' \
        "$scratch" ${#gpus[@]} --address="$address" "${options[@]}" &
fi

CUDA_VISIBLE_DEVICES=${gpus[0]:-} PJRT_NPROC=$((learner_cpus > 0 ? learner_cpus : 1)) \
    azero train "$game" --out="$run" --time="${seconds_left}s" --address="$address" \
    --gpus=$all_gpus "$@" &
trainer=$! warned=false status=0
trap 'warned=true; kill $trainer 2>/dev/null || true' USR1 # the time limit is near
trap 'kill $trainer 2>/dev/null || true' TERM # cancelled, or pre-empted: then SLURM requeues it
while kill -0 $trainer 2>/dev/null; do wait $trainer || true; done
wait $trainer || status=$?

if $warned && ((status == 130 || status == 143)); then # it was interrupted, and did not fail
    scontrol requeue "$SLURM_JOB_ID"
    exit 0
fi
exit $status
