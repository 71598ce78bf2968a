# Runs $nvcc so that it compiles for $gpus, a list such as "80 90a". The lines above define those
# variables, $oldest_supported, $host_compiler and $probe_header.
#
# A caller that names no GPU, or `native`, gets all of $gpus. Any other keeps its own list, without
# the GPUs that this nvcc has dropped. It also gets those of $gpus that are newer than its oldest, if:
# - it names only the first of $gpus, which is what nvidia-smi and CUDA_COMPUTE_CAP tell it;
# - a GPU was dropped from its list; or
# - it asks for no PTX, so that its code would run on no later GPU.
# shellcheck shell=sh disable=SC2154,SC2086
first=${gpus%% *} named='' dropped='' has_ptx='' option='' output=program use=kernels

# Each argument is taken from the front, and put back at the end unless it is left out.
for argument; do
    shift
    argument=$option$argument option=''
    case $argument in
        -arch | --gpu-architecture | -gencode | --generate-code | -ccbin | --compiler-bindir)
            option=$argument=
            continue ;;
        -arch=native | --gpu-architecture=native) continue ;;
        -arch=* | --gpu-architecture=*) named="$named ${argument##*[=_]}" has_ptx=1 ;;
        -gencode=* | --generate-code=*)
            gpu=${argument#*compute_}
            gpu=${gpu%%[!0-9af]*}
            if [ "${gpu%[af]}" -lt "$oldest_supported" ] 2>/dev/null; then
                dropped="$dropped $argument"
                continue
            fi
            case $argument in *,code=*compute_* | *,code=*lto_*) has_ptx=1 ;; esac
            [ "$named" = " $gpu" ] || named="$named $gpu" ;;
        # nvcc does not work with zig's C++ library.
        -ccbin=*/zigc* | --compiler-bindir=*/zigc*) continue ;;
        -ccbin=* | --compiler-bindir=*) [ -z "$host_compiler" ] || continue ;;
        -ptx | --ptx | -cubin | --cubin | -optix-ir | --optix-ir | -E | --preprocess) output=one_gpu ;;
        -c | --compile | -dc | --device-c | -dw | --device-w | -dlink | --device-link | -lib | --lib | \
            -shared | --shared | -fatbin | --fatbin | -M | -MM | -cuda | --cuda)
            [ $output = one_gpu ] || output=object ;;
        -V | --version | -h | --help | --list-gpu-* | -arch-ls | -code-ls) use=toolkit ;;
    esac
    set -- "$@" "$argument"
done

case " $NVCC_PREPEND_FLAGS $NVCC_APPEND_FLAGS" in
    *" -arch"* | *" --gpu-architecture"* | *" -gencode"* | *" --generate-code"*) named=by-user dropped='' ;;
esac

# Succeeds if the caller's code, going by the GPUs that it names, also compiles for the GPU in $1.
# Code for a variant such as 90a does not.
is_newer_than_named() {
    for own in $named; do
        case $own in *[!0-9]*) ;; *) [ "${1%[af]}" -lt "$own" ] || return 0 ;; esac
    done
    return 1
}

# Succeeds if the GPU in $1 is to be added to the caller's list.
is_added() {
    case "$named " in *" $1 "*) return 1 ;; esac
    [ -z "$named" ] || [ -n "$dropped" ] || [ "$named" = " $first" ] ||
        { [ -z "$has_ptx" ] && is_newer_than_named "$1"; }
}

if [ -z "$named" ] && [ -n "$dropped" ]; then
    # The caller insists on GPUs that this nvcc lacks, so let nvcc say that.
    added=$dropped
elif [ $output = one_gpu ]; then
    [ -z "$named" ] && added=-arch=sm_$first || added=''
else
    added=''
    for gpu in $gpus; do
        if is_added $gpu; then
            added="$added -gencode=arch=compute_$gpu,code=sm_$gpu"
            added="$added -gencode=arch=compute_$gpu,code=compute_$gpu"
        fi
    done
fi

if [ -n "$CUDALINK_EXEC_NOTES" ]; then
    echo $use >>"$CUDALINK_EXEC_NOTES"
    # A program that a build script compiles may be there to ask which GPUs the machine has.
    case "$output $*" in
        program*.cu | program*.cu\ * | *CMakeCUDACompilerABI.cu*) set -- -include "$probe_header" "$@" ;;
    esac
fi

# Rust links only position-independent code, which Fedora's gcc does not make by default.
export NVCC_PREPEND_FLAGS="-Xcompiler=-fPIC $NVCC_PREPEND_FLAGS"
exec "$nvcc" $added ${host_compiler:+"-ccbin=$host_compiler"} "$@"
