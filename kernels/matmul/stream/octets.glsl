// Turns blocks of w into *octets*: eight consecutive k of one row, as the 16-bit elements that
// tensor cores take, two to a word. The eight may be in any order, so long as x's are in the same
// one.

#define Octet uvec4

#if defined(SCALE_DTYPE) && !SCALES_SUMS
#define SCALES_ELEMENTS 1
#else
#define SCALES_ELEMENTS 0
#endif

// The two 16-bit elements at these positions, as a word.
uint pair_of(Piece low, uint i, Piece high, uint j)
{
    return (i % 2 == 0 ? low[i / 2] & 0xffffu : low[i / 2] >> 16) |
           (j % 2 == 0 ? high[j / 2] << 16 : high[j / 2] & 0xffff0000u);
}

#if W_BITS < 16 && W_K_MAJOR && !FRAGMENT_BF16

// Two integers that are 16 bits apart are decoded at once, in the way of element_of_field().
const uint APART = 16 / W_BITS;
#define first_of_pair(i) ((i) / APART * 2 * APART + (i) % APART)

Octet w_octet(Block block, uint row, uint k)
{
    const uint BOTH = 0x10001;
    Octet octet;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint bit = (k % W_PIECE + first_of_pair(i)) * W_BITS;
        uint position = bit % 8;
        uint leading = (15 + 10 - position) << 10;
        uint mask = (1u << W_BITS) - 1 << position;
        uint fields = w_piece(block, row, k)[bit / 32] >> (bit & 8) & mask * BOTH;
        uint biased = fields ^ opaque((leading | W_FLIP << position) * BOTH);
        precise f16vec2 pair =
            unpackFloat2x16(biased) - unpackFloat2x16((leading | W_BIAS << position) * BOTH);
#if SCALES_ELEMENTS
        uint scale = k / RUN % SCALES_PER_LOAD;
        pair *= unpackFloat2x16(scale_piece(block, row, k)[scale / 2])[scale % 2];
#endif
        octet[i] = packFloat2x16(pair);
    }
    return octet;
}

Octet x_octet(Piece x)
{
    Octet octet;
    [[unroll]] for (uint i = 0; i < 4; i++)
        octet[i] = pair_of(x, first_of_pair(i), x, first_of_pair(i) + APART);
    return octet;
}

#else
#define x_octet(x) (x)

#if W_BITS == 16

Octet w_octet(Block block, uint row, uint k)
{
    if (bool(W_K_MAJOR))
        return w_piece(block, row, k);
    Octet octet;
    [[unroll]] for (uint i = 0; i < 4; i++)
        octet[i] = pair_of(w_piece(block, row, k + 2 * i), row,
                           w_piece(block, row, k + 2 * i + 1), row);
    return octet;
}

#elif SCALES_ELEMENTS

// Scales the integers in f32, and rounds them to bf16 by hand, because the driver's conversion may
// truncate. The carry would turn a NaN into a number, so a scale that is not finite is made a NaN
// again.
Octet w_octet(Block block, uint row, uint k)
{
    float scale = w_scale(block, row, k);
    Octet octet;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        vec2 integers =
            vec2(w_element(block, row, k + 2 * i), w_element(block, row, k + 2 * i + 1));
        uvec2 rounded = floatBitsToUint(integers * scale) + 0x8000u;
        octet[i] = rounded.x >> 16 | rounded.y & 0xffff0000u;
    }
    octet.x |= (floatBitsToUint(scale) & 0x7f800000u) == 0x7f800000u ? 0x7fc0u : 0;
    return octet;
}

#else

// Either 16-bit dtype holds a byte exactly.
Octet w_octet(Block block, uint row, uint k)
{
    Octet octet;
    [[unroll]] for (uint i = 0; i < 4; i++)
        octet[i] = PASTE(pair_, X_DTYPE)(w_element(block, row, k + 2 * i),
                                         w_element(block, row, k + 2 * i + 1));
    return octet;
}

#endif
#endif
