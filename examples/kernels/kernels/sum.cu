#include <cudalink.h>

// Each thread sums its share of `x`, and adds that to the total.
CUDALINK_KERNEL sum(int n, const float *x, float *total) {
    float share = 0;
    cudalink::parfor(n, [&](int i) { share += x[i]; });
    cudalink::atomic_add(total, share);
}

// What the sum of 0, 1, ... n - 1 must be.
CUDALINK_FUNC double triangle(int n) { return 0.5 * n * (n - 1); }
