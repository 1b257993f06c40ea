// Comparing and choosing, which read the same for every type `number`.

uint fn_equal(number a, number b) { return uint(a == b); }
uint fn_not_equal(number a, number b) { return uint(a != b); }
uint fn_less(number a, number b) { return uint(a < b); }
uint fn_less_equal(number a, number b) { return uint(a <= b); }
uint fn_greater(number a, number b) { return uint(a > b); }
uint fn_greater_equal(number a, number b) { return uint(a >= b); }

number fn_where(uint condition, number a, number b) { return condition != 0u ? a : b; }
number fn_clamp(number x, number low, number high) { return fn_min(fn_max(x, low), high); }
number fn_relu(number x) { return fn_max(x, number(0)); }
