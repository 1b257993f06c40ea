// Constants and polynomials for double. Written by tools/math_constants.py.

const int F64_FRACTION_BITS = 52;
const int F64_BIAS = 1023;
const double F64_PI = 3.141592653589793lf;
const double F64_TWO_OVER_PI = 0.6366197723675814lf;
const double F64_HALF_PI_HIGH = 1.5707963267923333lf;
const double F64_HALF_PI_MIDDLE = 2.5633441515839558e-12lf;
const double F64_HALF_PI_LOW = 1.0562999066987428e-23lf;
const double F64_LN2 = 0.6931471805599453lf;
const double F64_LN2_HIGH = 0.6931471805598903lf;
const double F64_LN2_LOW = 5.497923018708371e-14lf;
const double F64_LOG2_E = 1.4426950408889634lf;
const double F64_LOG10_E_HIGH = 0.4342944819032518lf;
const double F64_LOG10_E_LOW = 1.098319650216765e-17lf;
const double F64_SQRT_HALF = 0.7071067811865476lf;
const double F64_TAN_EIGHTH_PI = 0.41421356237309503lf;
const double F64_EXP_LIMIT = 747.0lf;
const double F64_ERFC_CENTRE = 3.0lf;
const double F64_GELU_LINEAR = 1.5957691216057308lf;
const double F64_GELU_CUBIC = 0.07135481627260025lf;

// 1 / (2 pi), in words of 64 bits. The point comes after the first.
const uint64_t[19] F64_TURNS_PER_RADIAN = uint64_t[19](
    0x0000000000000000ul, 0x28be60db9391054aul, 0x7f09d5f47d4d3770ul, 0x36d8a5664f10e410ul,
    0x7f9458eaf7aef158ul, 0x6dc91b8e909374b8ul, 0x01924bba82746487ul, 0x3f877ac72c4a69cful,
    0xba208d7d4baed121ul, 0x3a671c09ad17df90ul, 0x4e64758e60d4ce7dul, 0x272117e2ef7e4a0eul,
    0xc7fe25fff7816603ul, 0xfbcbc462d6829b47ul, 0xdb4d9fb3c9f2c26dul, 0xd3d18fd9a797fa8bul,
    0x5d49eeb1faf97c5eul, 0xcf41ce7de294a4baul, 0x9afed7ec47e35742ul);

// exp(x) = 1 + x + x^2 p(x)
// p(x) is fitted from -0.347 to 0.347.
double exp_polynomial(double x)
{
    double p = 2.0914772832185293e-09lf;
    p = fma(p, x, 2.5105337244577273e-08lf);
    p = fma(p, x, 2.7557273436570625e-07lf);
    p = fma(p, x, 2.7557255110979086e-06lf);
    p = fma(p, x, 2.480158732571076e-05lf);
    p = fma(p, x, 0.00019841269875048905lf);
    p = fma(p, x, 0.0013888888888883703lf);
    p = fma(p, x, 0.00833333333332607lf);
    p = fma(p, x, 0.04166666666666667lf);
    p = fma(p, x, 0.1666666666666667lf);
    p = fma(p, x, 0.5lf);
    return p;
}

// log((1 + s) / (1 - s)) = 2 s + s^3 p(s^2)
// p(x) is fitted from 0 to 0.0296.
double log_polynomial(double x)
{
    double p = 0.1309365052437625lf;
    p = fma(p, x, 0.1326809978508712lf);
    p = fma(p, x, 0.1538626490853141lf);
    p = fma(p, x, 0.18181795175566923lf);
    p = fma(p, x, 0.22222222396072344lf);
    p = fma(p, x, 0.2857142857078434lf);
    p = fma(p, x, 0.40000000000000907lf);
    p = fma(p, x, 0.6666666666666666lf);
    return p;
}

// sin(r) = r + r^3 p(r^2)
// p(x) is fitted from 0 to 0.64.
double sin_polynomial(double x)
{
    double p = 1.5912864224903394e-10lf;
    p = fma(p, x, -2.5051057394491886e-08lf);
    p = fma(p, x, 2.7557315738586845e-06lf);
    p = fma(p, x, -0.00019841269836043575lf);
    p = fma(p, x, 0.008333333333330467lf);
    p = fma(p, x, -0.16666666666666663lf);
    return p;
}

// cos(r) = 1 + r^2 p(r^2)
// p(x) is fitted from 0 to 0.64.
double cos_polynomial(double x)
{
    double p = -1.1364159788213591e-11lf;
    p = fma(p, x, 2.0875820392919246e-09lf);
    p = fma(p, x, -2.755731513986505e-07lf);
    p = fma(p, x, 2.480158729244238e-05lf);
    p = fma(p, x, -0.0013888888888879136lf);
    p = fma(p, x, 0.04166666666666663lf);
    p = fma(p, x, -0.5lf);
    return p;
}

// atan(t) = t + t^3 p(t^2)
// p(x) is fitted from 0 to 0.172.
double atan_polynomial(double x)
{
    double p = -0.019170700393615688lf;
    p = fma(p, x, 0.03922660551061298lf);
    p = fma(p, x, -0.05085274801626168lf);
    p = fma(p, x, 0.058581154762946154lf);
    p = fma(p, x, -0.0666450759756057lf);
    p = fma(p, x, 0.0769218291746101lf);
    p = fma(p, x, -0.09090904566354385lf);
    p = fma(p, x, 0.1111111101496664lf);
    p = fma(p, x, -0.1428571428466294lf);
    p = fma(p, x, 0.19999999999995505lf);
    p = fma(p, x, -0.3333333333333333lf);
    return p;
}

// erf(t) = t p(t^2)
// p(x) is fitted from 0 to 1.
double erf_polynomial(double x)
{
    double p = -7.7958988270096e-10lf;
    p = fma(p, x, 1.3720064546792291e-08lf);
    p = fma(p, x, -1.6208483801877942e-07lf);
    p = fma(p, x, 1.644742470331862e-06lf);
    p = fma(p, x, -1.4924736907419806e-05lf);
    p = fma(p, x, 0.00012055294904839718lf);
    p = fma(p, x, -0.0008548325975389693lf);
    p = fma(p, x, 0.0052239776071164225lf);
    p = fma(p, x, -0.02686617064323777lf);
    p = fma(p, x, 0.11283791670945006lf);
    p = fma(p, x, -0.37612638903183543lf);
    p = fma(p, x, 1.1283791670955126lf);
    return p;
}

// erfc(t) = exp(-t^2) p((t - c) / (t + c)) / (t + c), with c = ERFC_CENTRE
// p(x) is fitted from -1 to 0.802.
double erfc_polynomial(double x)
{
    double p = -2.917848639814928e-09lf;
    p = fma(p, x, -1.1853901917467643e-09lf);
    p = fma(p, x, 3.702348692496162e-08lf);
    p = fma(p, x, 4.2055352058285047e-08lf);
    p = fma(p, x, -2.1593397229088957e-07lf);
    p = fma(p, x, -4.0047370042237786e-07lf);
    p = fma(p, x, 9.852915312797633e-07lf);
    p = fma(p, x, 2.7589112093608863e-06lf);
    p = fma(p, x, -4.742553956909694e-06lf);
    p = fma(p, x, -1.746735100857542e-05lf);
    p = fma(p, x, 3.039604545868632e-05lf);
    p = fma(p, x, 0.00010756052057640577lf);
    p = fma(p, x, -0.0002767774152422315lf);
    p = fma(p, x, -0.000548309517042626lf);
    p = fma(p, x, 0.0030340619472085883lf);
    p = fma(p, x, -0.001212416645227527lf);
    p = fma(p, x, -0.026827234620669587lf);
    p = fma(p, x, 0.11952776128822837lf);
    p = fma(p, x, -0.3104672619006939lf);
    p = fma(p, x, 0.5902283571040831lf);
    p = fma(p, x, -0.8833944531698824lf);
    p = fma(p, x, 1.0740069070883398lf);
    return p;
}
