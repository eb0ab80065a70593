#include <cstdint>

template <class T>
__global__ void relu(const T *x, T *out, int64_t n, float floor) {
  int64_t i = blockIdx.x * int64_t(THREADS) + threadIdx.x;
  if (i < n / THREADS * THREADS) out[i] = x[i] > floor ? x[i] : 0;
}
