#!/usr/bin/env bash
# Checks cudalink on this machine's first GPU. It runs in the directory that build.sh makes.
#
# Needs NVIDIA's driver, and these wheels where `cargo cudalink doctor` finds them, such as in an
# active venv: `pip install nvidia-cuda-runtime nvidia-cuda-nvrtc nvidia-cublas nvidia-cudnn-cu13`.
# The status is 0 if every check passed, 1 if one failed, and 2 if none could run.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)

cannot_run() {
    echo "error: $*" >&2
    exit 2
}
[ -x "$here/cargo-cudalink" ] || cannot_run "start the run.sh of the directory that build.sh makes, with its files' modes kept"
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 2

# Some containers offer the driver only through LD_LIBRARY_PATH. Nothing else of it is passed on.
driver_dirs=()
IFS=: read -ra entries <<<"${LD_LIBRARY_PATH:-}"
for entry in "${entries[@]}"; do
    if [ -e "$entry/libcuda.so.1" ]; then driver_dirs+=("$entry"); fi
done
bare() { env -i LD_LIBRARY_PATH="$(IFS=: && echo "${driver_dirs[*]}")" "$@"; }
cudalink() { "$here/cargo-cudalink" "$@"; }

passed=0 failed=0
# check TITLE COMMAND... shows the command's output only if it fails.
check() {
    local output
    if output=$("${@:2}" 2>&1); then
        passed=$((passed + 1))
        echo "ok    $1"
    else
        failed=$((failed + 1))
        echo "FAIL  $1"
        echo "        ${output//$'\n'/$'\n'        }"
        return 1
    fi
}

doctor_tells_the_machine() {
    local report
    report=$(cudalink doctor cudart cublas cudnn) &&
        grep -qF ", version $version" <<<"$report" && grep -qF "($gpu)" <<<"$report"
}

# The audit must report GPU code or a function as unfit exactly if the driver refuses the program.
verdict_holds() {
    local report ran refused=false reported=false
    bare "$1"
    ran=$?
    report=$(cudalink audit "$1" --gpu "$gpu" --driver "$driver" --message-format short)
    [ $? -le 1 ] || return 1
    echo "the program's status is $ran, and the audit says: ${report:-nothing}"

    # The loader exits with 127 if the driver lacks a function.
    case $ran in
    0) ;;
    1 | 127) refused=true ;;
    *) return 1 ;;
    esac
    if grep -Eq 'error\[(no-gpu-code|driver-too-old)\]' <<<"$report"; then reported=true; fi
    [ $refused = $reported ]
}

gpu=$(bare "$here/programs/driver" gpu 2>&1)
case $? in
0) ;;
1) cannot_run "this machine has no GPU that works, so nothing was checked: $gpu" ;;
*) cannot_run "the programs do not start here; build them on a system as old as this one: $gpu" ;;
esac
version=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader --id=0) ||
    cannot_run "nvidia-smi does not tell the driver's version: $version"
driver=${version%%.*}
echo "The GPU is $gpu, and the driver is $version. doctor says:"
cudalink doctor cudart cublas cudnn
echo

check "doctor names the GPU and the driver" doctor_tells_the_machine
for kind in ptx fatbin; do
    check "the lazy driver loads and runs the $kind constant" bare "$here/programs/driver" $kind
done

# The bundle gets this machine's libraries: the wheels, unless the search finds a toolkit first.
if check "bundle" cudalink bundle "$here"/programs/{numbers,libraries,lazy} --out dist; then
    for name in launches scalars atomics streams crates; do
        check "kernels: $name" bare dist/bin/numbers $name
    done
    for name in cublas cudnn; do
        check "$name computes, from the bundle alone" bare dist/bin/libraries $name
        check "lazy $name computes the same" bare dist/bin/lazy $name
    done
    check "the audit passes the bundle for this machine" cudalink audit dist --gpu "$gpu" --driver "$driver"
fi

for program in "$here"/verdicts/*; do
    check "the audit agrees with the driver on ${program##*/}" verdict_holds "$program"
done

echo "$passed checks passed and $failed failed, on $gpu with driver $version."
[ $failed -eq 0 ]
