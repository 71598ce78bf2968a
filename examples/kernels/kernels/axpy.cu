#include <cudalink.h>

template <typename T>
CUDALINK_KERNEL axpy(int n, T a, const T *x, T *y) {
    cudalink::parfor(n, [&](int i) { y[i] += a * x[i]; });
}
