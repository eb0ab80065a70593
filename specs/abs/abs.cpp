// abs as an NPU runs it: each block copies its tiles into a local buffer, computes, and copies them out.
// TILE, the length of that buffer, comes from the spec's config.
#include <cstdint>
#include <cstring>
#include <type_traits>

struct Tiling {
  int64_t blocks;
  int64_t per_block;  // elements; a whole number of tiles
};

static int64_t cdiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static Tiling tiling_for(int64_t n, int cores) {
  if (n == 0) return {0, 0};
  int64_t per_block = cdiv(cdiv(n, TILE), cores) * TILE;
  return {cdiv(n, per_block), per_block};
}

template <class T>
static T magnitude(T value) {
  if constexpr (std::is_integral_v<T>) {
    // Negated as unsigned, since the minimum has no opposite.
    return value < 0 ? T(0 - std::make_unsigned_t<T>(value)) : value;
  } else {
    return __builtin_signbit(value) ? -value : value;
  }
}

template <class T>
static void block(int64_t index, Tiling tiling, const T *x, T *out, int64_t n) {
  T local[TILE];
  int64_t end = least((index + 1) * tiling.per_block, n);
  for (int64_t start = index * tiling.per_block; start < end; start += TILE) {
    int64_t count = least(TILE, end - start);
    std::memcpy(local, x + start, count * sizeof(T));
    for (int64_t i = 0; i < count; i++) local[i] = magnitude(local[i]);
    std::memcpy(out + start, local, count * sizeof(T));
  }
}

template <class T>
void launch(const T *x, T *out, int64_t n, int cores) {
  Tiling tiling = tiling_for(n, cores);
  for (int64_t index = 0; index < tiling.blocks; index++) block(index, tiling, x, out, n);
}
