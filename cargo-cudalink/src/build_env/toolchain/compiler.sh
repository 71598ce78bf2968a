# Runs a C or C++ compiler. The lines above define $own_dir, $native, and the function `run`.
# shellcheck shell=sh disable=SC2154,SC2086

# A launcher such as ccache looks for the compiler on PATH, and must not find this script again.
case :$PATH in
    *:"$own_dir":*) PATH=${PATH%%"$own_dir":*}${PATH#*"$own_dir":} ;;
esac

case " $* " in
    *" -fopenmp "*) echo openmp >>"${CUDALINK_EXEC_NOTES:-/dev/null}" ;;
esac

case "$native $*" in
    keep*) ;;
    *=native*)
        for argument; do
            shift
            case $argument in
                -march=native | -mcpu=native) set -- "$@" $native ;;
                -mtune=native) ;;
                *) set -- "$@" "$argument" ;;
            esac
        done ;;
esac
run "$@"
