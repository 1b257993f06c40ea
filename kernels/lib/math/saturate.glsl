// Converts a real to an integer: toward zero, to the nearer end if out of range, and NaN to 0.
// GLSL's own conversion is undefined out of range, so it never sees such a number.

uint to_bool(real x) { return uint(!real_is_zero(x)); }

int to_i32(real x)
{
    real end = REAL_TWO_TO(31);
    int inside = int(abs(x) < end ? x : real(0));
    return x >= end ? 0x7fffffff : x <= -end ? ~0x7fffffff : inside;
}

int64_t to_i64(real x)
{
    real end = REAL_TWO_TO(63);
    int64_t inside = int64_t(abs(x) < end ? x : real(0));
    return x >= end ? 0x7fffffffffffffffl : x <= -end ? ~0x7fffffffffffffffl : inside;
}

uint to_u32(real x)
{
    real end = REAL_TWO_TO(32);
    uint inside = uint(x > 0.0 && x < end ? x : real(0));
    return x >= end ? ~0u : inside;
}

uint64_t to_u64(real x)
{
    real end = REAL_TWO_TO(64);
    uint64_t inside = uint64_t(x > 0.0 && x < end ? x : real(0));
    return x >= end ? ~0ul : inside;
}

int to_i8(real x) { return clamp(to_i32(x), -128, 127); }
int to_i16(real x) { return clamp(to_i32(x), -32768, 32767); }
uint to_u8(real x) { return min(to_u32(x), 255u); }
uint to_u16(real x) { return min(to_u32(x), 65535u); }
