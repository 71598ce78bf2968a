# Answers a build script as nvidia-smi would on a machine with the target's GPUs. The lines above
# define $capabilities, a list such as "8.0 9.0", $driver, $cuda, and $real, which may be empty.
# shellcheck shell=sh disable=SC2154
fields='' only='' option=''
for argument; do
    case $option$argument in
        --query-gpu=*) fields=${argument#--query-gpu=} ;;
        --id=* | -i?*) only=${argument##*[!0-9]} ;;
    esac
    case $argument in
        --query-gpu | --id) option=$argument= ;;
        -i) option=-i ;;
        *) option='' ;;
    esac
done

# The real one knows more, and is right about all but the architecture.
case $fields in
    *compute_cap*) ;;
    *) [ -z "$real" ] || exec "$real" "$@" ;;
esac
echo gpus >>"${CUDALINK_EXEC_NOTES:-/dev/null}"

case "$fields $*" in
    *--list-gpus* | *" -L"*) ;;
    " "*) echo "NVIDIA-SMI $driver  Driver Version: $driver  CUDA Version: $cuda" ;;
    *noheader*) ;;
    *) echo "$fields" | sed 's/,/, /g' ;;
esac

index=0 count=$(echo "$capabilities" | wc -w)
for capability in $capabilities; do
    line=''
    for field in $(echo "$fields" | tr , ' '); do
        case $field in
            compute_cap) value=$capability ;;
            name | gpu_name) value="NVIDIA GPU $capability" ;;
            driver_version) value=$driver ;;
            index) value=$index ;;
            count) value=$count ;;
            *) value='[N/A]' ;;
        esac
        line=${line:+$line, }$value
    done
    [ "${only:-$index}" != $index ] || echo "${line:-GPU $index: NVIDIA GPU $capability}"
    index=$((index + 1))
done
