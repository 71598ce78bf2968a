// Using another source's variable and launching from a kernel both need device linking.
#include <cudalink.h>

extern __device__ int counter;
__device__ int value();

template <typename T> CUDALINK_KERNEL fill(T *out) { *out = VALUE; }

__global__ void child() { cudalink::atomic_add(&counter, value()); }

CUDALINK_KERNEL parent() {
#ifdef __CUDACC__
    child<<<1, 10>>>();
#else
    for (int thread = 0; thread < 10; thread++) child();
#endif
}

CUDALINK_KERNEL read_counter(int *out) { *out = counter; }
