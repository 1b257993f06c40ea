// The *accuracy word* that packing stores for each FRAGMENT rows of a scaled operand. From it the
// multiply decides whether the f16 copy is accurate enough (see matmul/fallback.glsl). A row here
// is one mn: a row of a, or a column of b.
//
// Each row is scaled so that its largest magnitude is just under 2^15. After that:
//
//   * An element is *tiny* if it is under TINY but not 0. f16 has too few bits left for it, so it
//     may be off by 2^-25, and its product with the other operand's element by 2^-10.
//   * An element is *large* if it is at least 2^4. A product of two large elements adds at least
//     2^8 to |a| @ |b|, which the error bound is relative to.
//
// So if a dot product has 8 products of large elements for each tiny element, the error from the
// tiny ones is at most 8 * 2^-24 of |a| @ |b|.
//
// To test that without looking at pairs of rows, each row gets a *penalty*: 1 for each element that
// is not large, and 8 more for each tiny one. Two rows have enough large products if their
// penalties add up to no more than their length.

const float LARGE = 16;
const uint TINY_PENALTY = 8;

// The word holds the largest penalty of its rows, and this flag if any of their elements is tiny.
const uint LOSSY = 1u << 31;
// The word if any element is NaN or infinite. Its penalty is too large for any length.
const uint NOT_FINITE = LOSSY | 1u << 30;

// 2^exponent, for an exponent from -126 to 127.
float power_of_two(int exponent)
{
    return intBitsToFloat((exponent + 127) << 23);
}
