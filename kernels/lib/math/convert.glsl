// The conversions that need separate code for each type. Those to a float round once, to nearest
// even. Vulkan's own conversions may round either way, so they are given only values that they can
// convert exactly.

// This avoids int64_t(n), which Mesa 22 compares with a constant as if it were unsigned.
int64_t to_i64(int n) { return packInt2x32(ivec2(n, n >> 31)); }
int64_t to_i64(uint n) { return int64_t(n); }
int64_t to_i64(int64_t n) { return n; }
int64_t to_i64(uint64_t n) { return int64_t(n); }

uint64_t to_u64(int n) { return uint64_t(to_i64(n)); }
uint64_t to_u64(uint n) { return uint64_t(n); }
uint64_t to_u64(int64_t n) { return uint64_t(n); }
uint64_t to_u64(uint64_t n) { return n; }

float to_f32(float x) { return x; }
// Drivers simplify their own conversion to f16 away if it is converted straight back.
float to_f16(float x) { return round_f16(x); }
float to_bf16(float x) { return uintBitsToFloat(bf16_word(x) & 0xffff0000u); }

// Rounds n to `digits` significant bits, which must be at most 24.
precise float convert_integer(uint64_t n, int digits)
{
    uint high = uint(n >> 32);
    int length = high != 0u ? 33 + findMSB(high) : 1 + findMSB(uint(n));
    int dropped = max(length - digits, 0);
    uint kept = uint(n >> dropped);
    uint64_t unit = 1ul << dropped, rest = n & (unit - 1ul);
    kept += uint(2ul * rest + (kept & 1u) > unit);
    return float(kept) * real_from_bits((dropped + F32_BIAS) << F32_FRACTION_BITS);
}

float convert_integer(int64_t n, int digits)
{
    return real_negate_if(n < 0, convert_integer(uint64_t(fn_abs(n)), digits));
}

precise float to_f32(int n) { return float(n & ~0xffff) + float(n & 0xffff); }
precise float to_f32(uint n) { return float(n & ~0xffffu) + float(n & 0xffffu); }
float to_f32(int64_t n) { return convert_integer(n, 24); }
float to_f32(uint64_t n) { return convert_integer(n, 24); }

// Rounding twice is harmless here: an integer that float must round overflows f16 in any case.
float to_f16(int n) { return round_f16(float(n)); }
float to_f16(uint n) { return round_f16(float(n)); }
float to_f16(int64_t n) { return round_f16(float(n)); }
float to_f16(uint64_t n) { return round_f16(float(n)); }

float to_bf16(int n) { return convert_integer(to_i64(n), 8); }
float to_bf16(uint n) { return convert_integer(uint64_t(n), 8); }
float to_bf16(int64_t n) { return convert_integer(n, 8); }
float to_bf16(uint64_t n) { return convert_integer(n, 8); }

#ifdef MATH_F64
double to_f64(float x) { return double(x); }
double to_f64(double x) { return x; }
double to_f64(int n) { return double(n); }
double to_f64(uint n) { return double(n); }
precise double to_f64(int64_t n) { return double(n & ~0xffffffffl) + double(uint(n)); }
precise double to_f64(uint64_t n) { return double(n & ~0xfffffffful) + double(uint(n)); }

// Rounds x to a format with `digits` significant bits, whose smallest normal number is 2^lowest.
precise float convert_double(double x, int digits, int lowest)
{
    // Adding a larger number pushes out the bits that the format does not have.
    int exponent = int(real_magnitude_bits(x) >> F64_FRACTION_BITS) - F64_BIAS;
    int shift = clamp(exponent, lowest, F32_BIAS) + F64_FRACTION_BITS + 1 - digits;
    double shifter = real_from_bits(int64_t(shift + F64_BIAS) << F64_FRACTION_BITS);
    double rounded = (abs(x) + shifter) - shifter;
    bool overflows = rounded > double(uintBitsToFloat(0x7f7fffffu));
    float magnitude = overflows ? uintBitsToFloat(0x7f800000u) : float(rounded);
    return real_negate_if(real_has_sign(x), magnitude);
}

float to_f32(double x) { return convert_double(x, 24, -126); }
float to_f16(double x) { return round_f16(convert_double(x, 11, -14)); }
float to_bf16(double x) { return convert_double(x, 8, -126); }
#endif
