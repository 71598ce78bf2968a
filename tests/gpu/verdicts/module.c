// Loads the GPU code in the file MODULE, which is part of this program, and runs its kernel.
// It exits with 0 if that works, with 1 if the driver refuses the code, and otherwise with 2.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

// PTX needs the zero byte at its end.
__asm__(".pushsection .rodata\n.balign 16\nimage:\n.incbin \"" MODULE "\"\n.byte 0\n.popsection");
extern const char image[] __attribute__((visibility("hidden")));

static void check(CUresult result, int status) {
    if (result == CUDA_SUCCESS) return;
    const char *name = NULL;
    cuGetErrorName(result, &name);
    fprintf(stderr, "%s\n", name ? name : "an unknown error");
    exit(status);
}

int main(void) {
    CUdevice device;
    CUcontext context;
    CUdeviceptr address;
    int answer = 0;
    check(cuInit(0), 2);
    check(cuDeviceGet(&device, 0), 2);
    check(cuDevicePrimaryCtxRetain(&context, device), 2);
    check(cuCtxSetCurrent(context), 2);
    check(cuMemAlloc(&address, sizeof answer), 2);

    // The driver may put off loading the code until the launch.
    CUmodule module;
    CUfunction kernel;
    void *arguments[] = {&address};
    check(cuModuleLoadData(&module, image), 1);
    check(cuModuleGetFunction(&kernel, module, "answer"), 1);
    check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL), 1);

    check(cuMemcpyDtoH(&answer, address, sizeof answer), 2);
    return answer == 42 ? 0 : 2;
}
