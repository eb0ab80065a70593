#include <stdint.h>
#include <string.h>

void copy(const float *x, float *out, long n) { memcpy(out, x, n * sizeof *x); }
void tail(const float *x, float *out, long n) { copy(x, out, n / 16 * 16); }
void after(const float *x, float *out, long n) { copy(x, out, n); out[n] = 0; }
void before(const float *x, float *out, long n) { copy(x, out, n); out[-1] = 0; }
void used(const float *x, float *out, long n) { copy(x, out, n); out[0] += x[-1]; }
void discarded(const volatile float *x, float *out, long n) { copy((const float *)x, out, n); (void)x[n + 64]; }
void raw(float *x, float *out, long n) { copy(x, out, n); x[3] = 0; }

// The least value over -1 does not fit, and x86 traps on it.
void traps(const int64_t *x, const int64_t *y, int64_t *out, long n) {
    for (long i = 0; i < n; i++) out[i] = x[i] % y[i];
}

void guarded(const int64_t *x, const int64_t *y, int64_t *out, long n) {
    for (long i = 0; i < n; i++) out[i] = y[i] == -1 ? 0 : x[i] % y[i];
}
