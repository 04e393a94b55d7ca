#!/usr/bin/env bash
# Usage: tools/dist_train.sh CONFIG PROCESSES [options of foanet train]
set -euo pipefail
usage="usage: $0 CONFIG PROCESSES [options]"
exec "$(dirname "$0")/launch.sh" "${2:?$usage}" train "$1" "${@:3}"
