// The *ranking* in which a folded top_k gathers the best elements of a row: params.wanted entries,
// in falling order. An *entry* is a 64-bit integer that is greater for a better element, or 0 for
// none. From the top, its bits are:
//
//     32    the key, which orders the values: NaN is above every number, and -0 equals 0
//     31    the complement of the column, so that the first of equal values is the best
//      1    whether the value is -0

const uint KEY_SIGN = 1u << 31;

uint ascending_key(uint n) { return n; }
uint ascending_key(int n) { return uint(n) ^ KEY_SIGN; }
uint ascending_key(float x)
{
    uint bits = floatBitsToUint(x), magnitude = bits & ~KEY_SIGN;
    uint key = bits >= KEY_SIGN ? KEY_SIGN - magnitude : KEY_SIGN + magnitude;
    return magnitude > 0x7f800000u ? ~0u : key;
}

// params.key_flip is all ones if the smallest values are wanted, and otherwise 0.
uint key_of(FOLD_SCALAR value)
{
    return ascending_key(value) ^ params.key_flip;
}

uint64_t entry_of(FOLD_SCALAR value, uint column)
{
    bool negative_zero = IS_FLOAT != 0 && floatBitsToUint(float(value)) == KEY_SIGN;
    return packUint2x32(uvec2(~column << 1 | uint(negative_zero), key_of(value)));
}

uint column_of_entry(uint64_t entry)
{
    return ~uint(entry) >> 1;
}

FOLD_SCALAR value_of_entry(uint64_t entry)
{
    uint key = uint(entry >> 32) ^ params.key_flip;
#if IS_FLOAT
    uint bits = key >= KEY_SIGN ? key - KEY_SIGN : (KEY_SIGN - key) | KEY_SIGN;
    return uintBitsToFloat(key == ~0u ? 0x7fc00000u : bits | uint(entry) << 31);
#else
    return FOLD_SCALAR(key ^ ascending_key(FOLD_SCALAR(0)));
#endif
}
