__global__ void wide(const float *x, float *out, int n, int stride) {
    out[blockIdx.x * n + threadIdx.x] = 2 * x[(long long)blockIdx.x * stride + threadIdx.x];
}

__global__ void narrow_unsigned(const float *x, float *out, int n, int stride) {
    out[blockIdx.x * n + threadIdx.x] = 2 * x[blockIdx.x * stride + threadIdx.x];
}
