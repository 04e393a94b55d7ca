#!/usr/bin/env bash
# Usage: tools/dist_test.sh CONFIG WEIGHTS PROCESSES [options of foanet test]
set -euo pipefail
usage="usage: $0 CONFIG WEIGHTS PROCESSES [options]"
exec "$(dirname "$0")/launch.sh" "${3:?$usage}" test "$1" "$2" "${@:4}"
