// Comparisons and selection. This file is included once for each type, as `number`.

// Without PRESERVE_NAN a driver may simplify x == x to true, so NaN is detected by its bits.
bool comparable(number a, number b)
{
#ifdef PRESERVE_NAN
    return true;
#else
    return (fn_isnan(a) | fn_isnan(b)) == 0u;
#endif
}

uint fn_equal(number a, number b) { return uint(a == b) & uint(comparable(a, b)); }
uint fn_not_equal(number a, number b) { return fn_equal(a, b) ^ 1u; }
uint fn_less(number a, number b) { return uint(a < b) & uint(comparable(a, b)); }
uint fn_less_equal(number a, number b) { return uint(a <= b) & uint(comparable(a, b)); }
uint fn_greater(number a, number b) { return fn_less(b, a); }
uint fn_greater_equal(number a, number b) { return fn_less_equal(b, a); }

number fn_where(uint condition, number a, number b) { return condition != 0u ? a : b; }
number fn_clamp(number x, number low, number high) { return fn_min(fn_max(x, low), high); }
number fn_relu(number x) { return fn_max(x, number(0)); }
