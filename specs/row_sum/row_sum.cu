// One block sums one row, in float32. THREADS, a power of two, comes from the spec's config.
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T>
__global__ void row_sum(const T *x, T *out, int64_t n) {
  extern __shared__ float partial[];
  const T *row = x + blockIdx.x * n;
  float sum = 0;
  for (int64_t i = threadIdx.x; i < n; i += THREADS) sum += float(row[i]);
  partial[threadIdx.x] = sum;
  for (int active = THREADS / 2; active > 0; active /= 2) {
    __syncthreads();
    if (threadIdx.x < active) partial[threadIdx.x] += partial[threadIdx.x + active];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = T(partial[0]);
}
