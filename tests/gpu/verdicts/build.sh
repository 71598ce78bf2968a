#!/usr/bin/env bash
# Writes small programs into the directory $1. Each has one kind of GPU code, or links one function
# of the driver, so that a driver runs some and refuses others. CUDA_HOME must name CUDA 13.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

nvcc() { "$CUDA_HOME/bin/nvcc" "$@"; }
# compile NAME FLAG... compiles the kernel into the file NAME, and makes a program of it.
compile() {
    nvcc "$here/../kernels/answer.cu" -o "$@"
    embed "$1"
}
embed() {
    cc -s -o "$out/$1" -DMODULE="\"$1\"" -I"$CUDA_HOME/include" "$here/module.c" -L"$CUDA_HOME/lib64/stubs" -lcuda
}

for number in $(nvcc --list-gpu-code | tr -dc '0-9\n') 90a 100a 100f 120a 120f; do
    compile "sm_$number.fatbin" -fatbin -gencode "arch=compute_$number,code=sm_$number"
    compile "compute_$number.fatbin" -fatbin -gencode "arch=compute_$number,code=compute_$number"
done
for number in 80 90 100 120; do
    compile "sm_$number.cubin" -cubin -arch "sm_$number"
done
compile compressed.fatbin -fatbin -arch all-major --compress-mode size -Xfatbin -compress-all

# The kernel is valid in every version of PTX, so only the number has to change.
compile ptx-9.0 -ptx
for version in 8.{0,8} 9.{1..6}; do
    sed "s/^\.version .*/.version $version/" ptx-9.0 >"ptx-$version"
    embed "ptx-$version"
done

# The audit's table has a line for each release. The first function of each stands for the others.
table=$here/../../../cargo-cudalink/src/audit/contents/driver_functions.txt
grep -v '^#' "$table" | while read -r release function _; do
    echo "void $function(void) {}" | cc -shared -Wl,-soname,libcuda.so.1 -o libcuda.so -x c -
    echo "void $function(void); int main(int count, char **words) { if (count > 1) $function(); }" |
        cc -s -Wl,-z,now -o "$out/function-of-$release" -x c - -L. -lcuda
done
