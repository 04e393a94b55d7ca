#!/usr/bin/env bash
# Runs a foanet command as PROCESSES processes on this node, through torchrun.
# For several nodes set NNODES, NODE_RANK, MASTER_ADDR and PORT on each.
set -euo pipefail
venv="$(dirname "$0")/../.venv/bin/python"
if [ -z "${PYTHON:-}${VIRTUAL_ENV:-}${CONDA_PREFIX:-}" ] && [ -x "$venv" ]; then PYTHON="$venv"; fi
exec "${PYTHON:-python}" -m foanet_plugin.cli.torchrun \
    --nnodes="${NNODES:-1}" \
    --node-rank="${NODE_RANK:-0}" \
    --master-addr="${MASTER_ADDR:-127.0.0.1}" \
    --master-port="${PORT:-29500}" \
    --nproc-per-node="$1" \
    -m -- foanet_plugin "${@:2}"
