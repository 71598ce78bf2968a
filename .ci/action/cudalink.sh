#!/usr/bin/env bash
# Runs the command with these arguments, and then the words of FLAGS. No word is expanded.
set -euo pipefail

read -ra words <<< "${FLAGS//$'\n'/ }"
exec cargo-cudalink "$@" "${words[@]}"
