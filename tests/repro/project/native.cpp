#include <cstdlib>

enum class Floor { zero, one };

template <class T>
static void relu(const T *x, T *out, const unsigned &n, Floor floor, float scale) {
  for (unsigned i = 0; i < n; i++) out[i] = x[i] > T(floor) ? x[i] * scale * (std::getenv("MENDED") ? 1 : WRONG) : 0;
}
