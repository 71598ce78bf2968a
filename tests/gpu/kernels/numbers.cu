#include <cudalink.h>

template <typename T> CUDALINK_KERNEL axpy(int n, T a, const T *x, T *y) {
    cudalink::parfor(n, [&](int i) { y[i] += a * x[i]; });
}

// Threads take turns among four neighbours, which share a word if they are small.
template <typename T> CUDALINK_KERNEL count(int n, T *four) {
    cudalink::parfor(n, [&](int i) { cudalink::atomic_add(four + i % 4, 1); });
}

// The arguments have every size, so one at a wrong offset would show.
CUDALINK_KERNEL mix(bool negate, int8_t a, double b, uint16_t c, size_t d, float e, double *out) {
    out[0] = negate ? -a : a;
    out[1] = max(b, c);
    out[2] = min(d, c);
    out[3] = rsqrt(e);
}

// Reverses a block's values by way of dynamic shared memory.
#ifdef __CUDACC__
CUDALINK_KERNEL reverse(const int *from, int *to) {
    extern __shared__ int shared[];
    shared[threadIdx.x] = from[threadIdx.x];
    __syncthreads();
    to[threadIdx.x] = shared[blockDim.x - 1 - threadIdx.x];
}
#else
CUDALINK_KERNEL reverse(const int *from, int *to) { to[threadIdx.x] = from[blockDim.x - 1 - threadIdx.x]; }
#endif
