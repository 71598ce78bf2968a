// The calls are made here, where the compiler checks them against NVIDIA's headers. Each function
// returns the status of the first call that failed, or zero.
#include <cublas_v2.h>
#include <cudalink.h>
#include <cudnn.h>

#define TRY(call) \
    if (int status = call) return status

static const float ONE = 1, ZERO = 0;

// The matrices have two rows and two columns, and are stored column by column.
CUDALINK_FUNC int multiply(const float *a, const float *b, float *product) {
    cublasHandle_t handle;
    TRY(cublasCreate(&handle));
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &ONE, a, 2, b, 2, &ZERO, product, 2);
}

static int describe_square(cudnnTensorDescriptor_t *tensor, int side) {
    TRY(cudnnCreateTensorDescriptor(tensor));
    return cudnnSetTensor4dDescriptor(*tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, side, side);
}

// Slides two by two weights over three by three values. For this, cuDNN opens several of its parts.
CUDALINK_FUNC int correlate(const float *image, const float *weights, float *result) {
    cudnnHandle_t handle;
    TRY(cudnnCreate(&handle));

    cudnnTensorDescriptor_t input, output;
    TRY(describe_square(&input, 3));
    TRY(describe_square(&output, 2));

    cudnnFilterDescriptor_t filter;
    TRY(cudnnCreateFilterDescriptor(&filter));
    TRY(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2));

    cudnnConvolutionDescriptor_t operation;
    TRY(cudnnCreateConvolutionDescriptor(&operation));
    TRY(cudnnSetConvolution2dDescriptor(operation, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));

    cudnnConvolutionFwdAlgo_t algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    size_t bytes;
    void *workspace;
    TRY(cudnnGetConvolutionForwardWorkspaceSize(handle, input, filter, operation, output, algorithm, &bytes));
    TRY(cudaMalloc(&workspace, bytes + 1));
    return cudnnConvolutionForward(handle, &ONE, input, image, filter, weights, operation, algorithm, workspace, bytes,
                                   &ZERO, output, result);
}
