#include <math.h>
#include <stdint.h>

/* Stores whole vectors of eight: the results are right, and zeros land past the end. */
void bug_whole_vectors(const float *x, float *out, int64_t n) {
    for (int64_t i = 0; i < n; i += 8)
        for (int64_t j = i; j < i + 8; j++) out[j] = j < n ? tanhf(x[j]) : 0.0f;
}
