// Bitwise ops. y has either as many elements as x, or one.
#include <cstdint>

template <class T>
void bitwise_and(const T *x, const T *y, T *out, int64_t n, int64_t y_count) {
  for (int64_t i = 0; i < n; i++) out[i] = x[i] & y[y_count == 1 ? 0 : i];
}

template <class T>
void bitwise_or(const T *x, const T *y, T *out, int64_t n, int64_t y_count) {
  for (int64_t i = 0; i < n; i++) out[i] = x[i] | y[y_count == 1 ? 0 : i];
}

template <class T>
void bitwise_xor(const T *x, const T *y, T *out, int64_t n, int64_t y_count) {
  for (int64_t i = 0; i < n; i++) out[i] = x[i] ^ y[y_count == 1 ? 0 : i];
}

template <class T>
static T flipped(T value) { return ~value; }

// ~true is -2, which is true again.
static bool flipped(bool value) { return !value; }

template <class T>
void bitwise_not(const T *x, T *out, int64_t n) {
  for (int64_t i = 0; i < n; i++) out[i] = flipped(x[i]);
}
