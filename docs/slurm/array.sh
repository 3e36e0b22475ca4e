#!/bin/bash
# On the login node: a task for each repeat, then a job that does what is missing and merges.
#   ./array.sh 10 run spec.yaml
set -euo pipefail

repeats=${1:?usage: array.sh REPEATS run SPEC [OPTION...]}
shift
script=$(dirname "$0")/job.sh

array=$(sbatch --parsable --array="1-$repeats" "$script" "$@")
sbatch --dependency="afterany:${array%%;*}" "$script" "$@"
