#!/usr/bin/env bash
# Usage: [GPUS=8] [GPUS_PER_NODE=8] tools/slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [options]
# It always resumes, so a requeued job goes on where it stopped.
set -euo pipefail
usage="usage: $0 PARTITION JOB_NAME CONFIG WORK_DIR [options]"
: "${4:?$usage}"
gpus="${GPUS:-8}"
per_node="${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}"
read -r -a extra <<<"${SRUN_ARGS:-}"
on_each_node='
    export NNODES="$SLURM_NNODES" NODE_RANK="$SLURM_NODEID"
    export MASTER_ADDR="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)"
    exec "$@"'
exec srun --partition="$1" --job-name="$2" --nodes="$(((gpus + per_node - 1) / per_node))" \
    --ntasks-per-node=1 --gres="gpu:$per_node" --cpus-per-task="$((per_node * ${CPUS_PER_TASK:-5}))" \
    --kill-on-bad-exit=1 ${extra[@]+"${extra[@]}"} \
    bash -c "$on_each_node" node \
    "$(dirname "$0")/dist_train.sh" "$3" "$per_node" --work-dir "$4" --resume "${@:5}"
