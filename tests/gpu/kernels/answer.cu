// For the driver API, which looks a kernel up by its plain name.
extern "C" __global__ void answer(int *out) { *out = 42; }
