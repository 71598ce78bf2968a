// Makes a program that asks CUDA's runtime for this machine's GPUs get those of the target, for as
// long as a build script runs it. CMake finds out what `native` means with such a program.
// Anywhere else, CUDALINK_EXEC_GPUS is not set, and the program gets the runtime's own answers.
#include <cuda_runtime.h>
#include <stdlib.h>
#include <string.h>

// Returns the number of one GPU, such as 86, or 0 if the list is not that long.
static inline int cudalink_gpu(int index) {
    char *rest = getenv("CUDALINK_EXEC_GPUS");
    long number = 0;
    while (rest && index-- >= 0) number = strtol(rest, &rest, 10);
    return (int)number;
}

static inline cudaError_t cudalink_device_count(int *count) {
    if (!cudalink_gpu(0)) return cudaGetDeviceCount(count);
    *count = 0;
    while (cudalink_gpu(*count)) ++*count;
    return cudaSuccess;
}

static inline cudaError_t cudalink_device_properties(struct cudaDeviceProp *properties, int index) {
    if (!cudalink_gpu(index)) return cudaGetDeviceProperties(properties, index);
    memset(properties, 0, sizeof *properties);
    properties->major = cudalink_gpu(index) / 10;
    properties->minor = cudalink_gpu(index) % 10;
    return cudaSuccess;
}

#undef cudaGetDeviceProperties
#define cudaGetDeviceCount cudalink_device_count
#define cudaGetDeviceProperties cudalink_device_properties
