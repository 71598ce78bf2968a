// Two crates have this source and family.cu, each with its own VALUE.
#include <cudalink.h>

__device__ int counter;

__device__ int value() { return VALUE; }
