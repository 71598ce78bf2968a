// The calls on streams are made here, where the compiler checks them against NVIDIA's headers.
// The CPU context has no streams.
#include <cudalink.h>

// A stream that does not wait for the default one, or null if none can be made.
CUDALINK_FUNC void *non_blocking_stream() {
#ifdef __CUDACC__
    cudaStream_t stream;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess) return stream;
#endif
    return nullptr;
}

// From here on, the stream records launches rather than running them.
CUDALINK_FUNC void start_recording(void *stream) {
#ifdef __CUDACC__
    cudaStreamBeginCapture((cudaStream_t)stream, cudaStreamCaptureModeRelaxed);
#endif
}

// Returns how many launches were recorded, which is zero after an error.
CUDALINK_FUNC size_t stop_recording(void *stream) {
    size_t launches = 0;
#ifdef __CUDACC__
    cudaGraph_t graph;
    if (cudaStreamEndCapture((cudaStream_t)stream, &graph) == cudaSuccess) cudaGraphGetNodes(graph, nullptr, &launches);
#endif
    return launches;
}
