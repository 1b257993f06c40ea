// Constants and polynomials for float. Written by tools/math_constants.py.

const int F32_FRACTION_BITS = 23;
const int F32_BIAS = 127;
const float F32_PI = 3.14159274;
const float F32_TWO_OVER_PI = 0.636619747;
const float F32_HALF_PI_HIGH = 1.5703125;
const float F32_HALF_PI_MIDDLE = 0.000484466553;
const float F32_HALF_PI_LOW = -6.39757843e-07;
const float F32_LN2 = 0.693147182;
const float F32_LN2_HIGH = 0.693145752;
const float F32_LN2_LOW = 1.42860677e-06;
const float F32_LOG2_E = 1.44269502;
const float F32_LOG10_E_HIGH = 0.434294492;
const float F32_LOG10_E_LOW = -1.010305e-08;
const float F32_SQRT_HALF = 0.707106769;
const float F32_TAN_EIGHTH_PI = 0.414213568;
const float F32_EXP_LIMIT = 106.0;
const float F32_ERFC_CENTRE = 3.0;
const float F32_GELU_LINEAR = 1.59576917;
const float F32_GELU_CUBIC = 0.0713548139;

// 1 / (2 pi), in words of 64 bits. The point comes after the first.
const u64vec4 F32_TURNS_PER_RADIAN = u64vec4(
    0x0000000000000000ul, 0x28be60db9391054aul, 0x7f09d5f47d4d3770ul, 0x36d8a5664f10e410ul);

// exp(x) = 1 + x + x^2 p(x)
// p(x) is fitted from -0.347 to 0.347.
float exp_polynomial(float x)
{
    float p = 0.000198911031;
    p = fma(p, x, 0.0013933751);
    p = fma(p, x, 0.00833331048);
    p = fma(p, x, 0.041666463);
    p = fma(p, x, 0.166666672);
    p = fma(p, x, 0.5);
    return p;
}

// log((1 + s) / (1 - s)) = 2 s + s^3 p(s^2)
// p(x) is fitted from 0 to 0.0296.
float log_polynomial(float x)
{
    float p = 0.23336187;
    p = fma(p, x, 0.285506099);
    p = fma(p, x, 0.400001228);
    p = fma(p, x, 0.666666687);
    return p;
}

// sin(r) = r + r^3 p(r^2)
// p(x) is fitted from 0 to 0.64.
float sin_polynomial(float x)
{
    float p = -0.000195784436;
    p = fma(p, x, 0.00833270326);
    p = fma(p, x, -0.166666642);
    return p;
}

// cos(r) = 1 + r^2 p(r^2)
// p(x) is fitted from 0 to 0.64.
float cos_polynomial(float x)
{
    float p = 2.44511957e-05;
    p = fma(p, x, -0.00138874899);
    p = fma(p, x, 0.0416666493);
    p = fma(p, x, -0.5);
    return p;
}

// atan(t) = t + t^3 p(t^2)
// p(x) is fitted from 0 to 0.172.
float atan_polynomial(float x)
{
    float p = -0.0645105466;
    p = fma(p, x, 0.107434675);
    p = fma(p, x, -0.142639309);
    p = fma(p, x, 0.199995399);
    p = fma(p, x, -0.333333313);
    return p;
}

// erf(t) = t p(t^2)
// p(x) is fitted from 0 to 1.
float erf_polynomial(float x)
{
    float p = 7.87587487e-05;
    p = fma(p, x, -0.00080168643);
    p = fma(p, x, 0.00518908724);
    p = fma(p, x, -0.0268542115);
    p = fma(p, x, 0.112835944);
    p = fma(p, x, -0.37612626);
    p = fma(p, x, 1.12837911);
    return p;
}

// erfc(t) = exp(-t^2) p((t - c) / (t + c)) / (t + c), with c = ERFC_CENTRE
// p(x) is fitted from -1 to 0.545.
float erfc_polynomial(float x)
{
    float p = -0.000333831529;
    p = fma(p, x, -0.000499091693);
    p = fma(p, x, 0.00307806628);
    p = fma(p, x, -0.00121696258);
    p = fma(p, x, -0.0268366691);
    p = fma(p, x, 0.119527221);
    p = fma(p, x, -0.310466617);
    p = fma(p, x, 0.590228438);
    p = fma(p, x, -0.88339448);
    p = fma(p, x, 1.07400692);
    return p;
}

// erfc(t / sqrt(2)) = 2^(t p(t)), for quick.glsl
// p(x) is fitted from 0 to 14.5.
float tail_polynomial(float x)
{
    float p = 3.94438334e-13;
    p = fma(p, x, -3.76179331e-11);
    p = fma(p, x, 1.58705715e-09);
    p = fma(p, x, -3.89050463e-08);
    p = fma(p, x, 6.10329664e-07);
    p = fma(p, x, -6.31081139e-06);
    p = fma(p, x, 4.15553295e-05);
    p = fma(p, x, -0.000136348041);
    p = fma(p, x, -0.000340902363);
    p = fma(p, x, 0.00740330899);
    p = fma(p, x, -0.0527497865);
    p = fma(p, x, -0.459139854);
    p = fma(p, x, -1.15110767);
    return p;
}
