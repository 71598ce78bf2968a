#include <cuda_runtime.h>

__global__ void twice(float *value) { *value *= 2; }

// Doubles a number on the GPU, and returns CUDA's error code.
extern "C" int scale(float *value) {
    float *on_gpu;
    if (cudaError_t error = cudaMalloc(&on_gpu, sizeof(float))) return error;

    cudaMemcpy(on_gpu, value, sizeof(float), cudaMemcpyHostToDevice);
    twice<<<1, 1>>>(on_gpu);
    cudaMemcpy(value, on_gpu, sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(on_gpu);
    return cudaGetLastError();
}
