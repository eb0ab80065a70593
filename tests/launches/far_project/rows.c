#define DOUBLE(name, offset_t)                                                         \
    void name(const float *x, float *out, int rows, int n, int stride) {               \
        for (int row = 0; row < rows; row++) {                                         \
            volatile offset_t offset = (offset_t)((long)row * stride);                 \
            for (int i = 0; i < n; i++) out[row * n + i] = 2 * x[(long)offset + i];    \
        }                                                                              \
    }

DOUBLE(wide, long)
DOUBLE(narrow, int)
DOUBLE(narrow_unsigned, unsigned)
