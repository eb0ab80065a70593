#include <math.h>
#include <stdint.h>

/* Adding 2^23 leaves no room for a fraction. Larger values are whole already. */
void ok_magic(const float *x, float *out, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        volatile float shifted = fabsf(x[i]) + 8388608.0f;
        out[i] = fabsf(x[i]) < 8388608.0f ? copysignf(shifted - 8388608.0f, x[i]) : x[i];
    }
}

/* Shifts those larger values too, and so loses their last bit: 8388609 gives 8388608. */
void bug_magic_unguarded(const float *x, float *out, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        volatile float shifted = fabsf(x[i]) + 8388608.0f;
        out[i] = copysignf(shifted - 8388608.0f, x[i]);
    }
}
