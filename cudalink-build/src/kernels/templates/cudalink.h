// One source for two contexts: nvcc compiles it for the GPU, and the host compiler for the CPU.
#ifndef CUDALINK_H
#define CUDALINK_H

#include <stddef.h>
#include <stdint.h>

// Marks a host function that Rust may call.
#define CUDALINK_FUNC

#ifdef __CUDACC__

// Marks a kernel that Rust may launch. It stands for the return type too.
#define CUDALINK_KERNEL __global__ void
// Marks a helper that kernels and host functions may call.
#define CUDALINK_DEVICE __host__ __device__ inline

#else

// nvcc includes these by itself. Without them, `abs` of a float would go through `int`.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CUDALINK_KERNEL void
#define CUDALINK_DEVICE inline
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)

namespace cudalink {
struct Extent {
    unsigned x, y, z;
};
inline thread_local Extent threadIdx{0, 0, 0}, blockIdx{0, 0, 0}, blockDim{1, 1, 1}, gridDim{1, 1, 1};
}
using cudalink::blockDim;
using cudalink::blockIdx;
using cudalink::gridDim;
using cudalink::threadIdx;

// As templates, they give way to `std`'s and to the source's own. As on a GPU, a number beats a NaN.
template <typename A, typename B> auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <typename A, typename B> auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }
template <typename T> auto rsqrt(T x) -> decltype(sqrt(x)) { return 1 / sqrt(x); }
template <typename T> float rsqrtf(T x) { return 1 / sqrtf(x); }

#endif

namespace cudalink {

// The same layout as `Launch` in Rust.
struct Launch {
    unsigned grid[3], block[3];
    size_t shared_bytes;
    void *stream;
};

// Calls `body` once for each index below `count`, shared out among the launch's threads.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <typename Index, typename Body> CUDALINK_DEVICE void parfor(Index count, Body body) {
    uint64_t first = 0, step = 1;
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
    uint64_t per_block = uint64_t(blockDim.x) * blockDim.y * blockDim.z;
    uint64_t block = (uint64_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    first = block * per_block + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    step = per_block * gridDim.x * gridDim.y * gridDim.z;
#endif
    for (uint64_t i = first, end = count > 0 ? uint64_t(count) : 0; i < end; i += step) body(Index(i));
}

// Adds to a value that other threads add to as well, and returns what it was.
template <typename T, typename U> CUDALINK_DEVICE T atomic_add(T *target, U amount) {
#ifdef __CUDA_ARCH__
    return atomicAdd(target, T(amount));
#else
    T before = *target;
    *target += T(amount);
    return before;
#endif
}

// Launches a kernel, and returns the CUDA error. The CPU context runs its threads one by one.
template <typename... Parameters> int launch(const Launch &l, void (*kernel)(Parameters...), Parameters... arguments) {
    if (!l.grid[0] || !l.grid[1] || !l.grid[2]) return 0;
#ifdef __CUDACC__
    void *pointers[] = {(void *)&arguments..., nullptr};
    dim3 grid(l.grid[0], l.grid[1], l.grid[2]), block(l.block[0], l.block[1], l.block[2]);
    return cudaLaunchKernel((const void *)kernel, grid, block, pointers, l.shared_bytes, (cudaStream_t)l.stream);
#else
    // What a GPU refuses is refused here too, with cudaErrorInvalidConfiguration.
    double threads = double(l.block[0]) * l.block[1] * l.block[2];
    if (threads < 1 || threads > 1024 || l.block[2] > 64 || l.grid[1] > 65535 || l.grid[2] > 65535) return 9;
    gridDim = {l.grid[0], l.grid[1], l.grid[2]};
    blockDim = {l.block[0], l.block[1], l.block[2]};
    // Counts an index up, and is false once it has come round to zero.
    auto next = [](Extent &at, Extent end) {
        return (at.x = (at.x + 1) % end.x) || (at.y = (at.y + 1) % end.y) || (at.z = (at.z + 1) % end.z);
    };
    do {
        do kernel(arguments...);
        while (next(threadIdx, blockDim));
    } while (next(blockIdx, gridDim));
    gridDim = blockDim = {1, 1, 1};
    return 0;
#endif
}

}

#endif
