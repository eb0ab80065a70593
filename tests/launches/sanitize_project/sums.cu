// Sums the rows of a matrix. The faults seldom or never change a result, and ANY_WRITER is harmless.
enum Fault { NONE, NO_BARRIER, PAST_ROW, PAST_SHARED, ANY_WRITER };

template <int FAULT> __global__ void sum(const float *x, float *out, int n) {
    extern __shared__ float partial[];
    __shared__ volatile int someone;
    const volatile float *row = x + (long long)blockIdx.x * n;
    float total = 0;
    for (int i = threadIdx.x; i < n + (FAULT == PAST_ROW); i += 64) {
        float value = row[i];
        total += i < n ? value : 0;
    }
    partial[threadIdx.x] = total;
    if (FAULT == ANY_WRITER) someone = threadIdx.x;
    if (FAULT != NO_BARRIER) __syncthreads();
    if (threadIdx.x) return;
    if (FAULT == NO_BARRIER) __nanosleep(100000);
    total = 0;
    for (int i = 0; i < 64 + 4 * (FAULT == PAST_SHARED); i++) {
        float value = ((volatile float *)partial)[i];
        total += i < 64 ? value : 0;
    }
    out[blockIdx.x] = total;
}
