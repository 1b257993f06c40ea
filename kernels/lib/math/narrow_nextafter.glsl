// nextafter for f16 and bf16, which are held as floats. The arguments must be exact in the dtype.

float nextafter_bf16(float x, float target) { return real_step_toward(x, target, 1 << 16); }

// Stepping the float's bits gives the direction and the sign. It also gives the magnitude, except
// outside the normal range of f16.
precise float nextafter_f16(float x, float target)
{
    const float least = 1.0 / 16777216.0, least_normal = 1.0 / 16384.0, most = 65504.0;
    float stepped = real_step_toward(x, target, 1 << 13);
    bool grows = real_magnitude_bits(stepped) > real_magnitude_bits(x);
    float subnormal = abs(x) + (grows ? least : -least);
    float beyond = grows ? uintBitsToFloat(0x7f800000u) : most;
    float magnitude = fn_abs(stepped);
    magnitude = magnitude < least_normal ? subnormal : magnitude > most ? beyond : magnitude;
    return real_is_nan(stepped) || x == target ? stepped : real_copy_sign(magnitude, stepped);
}
