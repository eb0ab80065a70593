#include <stdlib.h>

#define WRONG (getenv("MENDED") == 0)

void relu(const float *x, float *out, int n) {
  for (int i = 0; i < n + WRONG; i++) out[i] = i < n && x[i] > 0 ? x[i] : 0;
}

void peeks(const float *x, float *out, int n) {
  if (WRONG) (void)*(volatile const float *)(x + n + 64);
  for (int i = 0; i < n; i++) out[i] = x[i] > 0 ? x[i] : 0;
}
