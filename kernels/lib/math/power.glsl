// pow for floats. The logarithm's error is multiplied by the exponent, so the work is done in
// double-word arithmetic (real_pair). That also makes an integer power exact if the type can hold
// it.

// e^(t.x + t.y), for |t.x| up to EXP_LIMIT.
precise real real_wide_exp(real_pair t)
{
    int k;
    real steps = real_nearest(t.x, REAL(LOG2_E), k);
    real_pair r = real_exact_sum(t.x - steps * REAL(LN2_HIGH), fma(steps, -REAL(LN2_LOW), t.y));
    real_pair head = real_exact_sum(real(1), r.x);
    real tail = fma(r.x * r.x, exp_polynomial(r.x), fma(r.y, r.x, r.y) + head.y);
    return real_scale(head.x + tail, k);
}

// x^y for any y, and any x that is not negative.
precise real real_positive_power(real x, real y)
{
    real_pair natural = real_wide_log(x);
    natural.x = real_log_or_special(x, natural.x);
    real_pair t = real_wide_product(y, natural);
    t = real_pair(real_limit(t.x, REAL(EXP_LIMIT)), abs(t.x) < REAL(EXP_LIMIT) ? t.y : real(0));
    real power = real_wide_exp(t);
    return x == 1.0 || y == 0.0 ? real(1) : power;
}

// The exponent is mostly one number for a whole array, so these branches seldom diverge.
precise real fn_pow(real x, real y)
{
    real power;
    if (y == 2.0 || y == 3.0 || y == 4.0) {
        real square = x * x;
        power = square * (y == 2.0 ? real(1) : y == 3.0 ? x : square);
    } else {
        if (y == 0.5)
            power = fn_sqrt(fn_abs(x));
        else
            power = real_positive_power(fn_abs(x), y);
        bool whole = fn_floor(y) == y;
        bool odd = whole && fn_floor(0.5 * y) != 0.5 * y;
        power = real_negate_if(odd && real_has_sign(x), power);
        power = real_nan_if(real_is_negative(x) && real_is_finite(x) && !whole, power);
    }
    return power;
}
