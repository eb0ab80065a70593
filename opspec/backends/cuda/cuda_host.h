// What kernels take from <stdint.h>, <math.h>, <float.h> and their kin. NVRTC has their functions, but no such headers.
#ifndef OPSPEC_CUDA_HOST_H
#define OPSPEC_CUDA_HOST_H

#define OPSPEC_TYPE(type, name) typedef type name; namespace std { using ::name; }
OPSPEC_TYPE(signed char, int8_t)
OPSPEC_TYPE(short, int16_t)
OPSPEC_TYPE(int, int32_t)
OPSPEC_TYPE(long long, int64_t)
OPSPEC_TYPE(long long, intptr_t)
OPSPEC_TYPE(unsigned char, uint8_t)
OPSPEC_TYPE(unsigned short, uint16_t)
OPSPEC_TYPE(unsigned, uint32_t)
OPSPEC_TYPE(unsigned long long, uint64_t)
OPSPEC_TYPE(unsigned long long, uintptr_t)
namespace std { using ::size_t; using ::ptrdiff_t; }

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_E 2.718281828459045
#define M_PI 3.141592653589793
#define M_LN2 0.6931471805599453
#define M_LOG2E 1.4426950408889634
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#define M_2_SQRTPI 1.1283791670955126

#define FLT_MAX 3.402823466e+38F
#define FLT_MIN 1.175494351e-38F
#define FLT_EPSILON 1.192092896e-07F
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16

#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX 0x7fffffffffffffffLL
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 0xffffffffffffffffULL

#endif
