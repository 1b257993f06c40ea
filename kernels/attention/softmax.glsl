// The online softmax that all the attention kernels compute.
//
// Scores are multiplied by log2(e), so that a key's *weight* is exp2(score - pivot). A row's
// *pivot* is its largest score so far, and its *total* is the sum of its weights.
// When the pivot rises, the total and the weighted sum of values shrink to match. A hidden key has
// a score of -inf.

#if REAL_IS_F64
#define Real double
#define Real2 dvec2
#define Real4 dvec4
#define REAL_BYTES 8
#define load4_real load4_f64
#define real_exp2 fn_exp2
#define LOWEST -1.7976931348623157e308lf
#else
#define Real float
#define Real2 vec2
#define Real4 vec4
#define REAL_BYTES 4
#define load4_real load4_f32
#define real_exp2 exp2
#define LOWEST -3.402823466e38
#endif

// A pivot starts at LOWEST, which is finite, so that hidden keys have a weight of 0 and not NaN.
#define HIDDEN Real(uintBitsToFloat(0xff800000u))

// Four adjacent columns of a row's weighted sum of values, over some of its keys.
struct Partial {
    Real pivot;
    Real total;
    Real4 sums;
};

Partial combine(Partial a, Partial b)
{
    Real pivot = max(a.pivot, b.pivot);
    Real of_a = real_exp2(a.pivot - pivot), of_b = real_exp2(b.pivot - pivot);
    return Partial(pivot, a.total * of_a + b.total * of_b, a.sums * of_a + b.sums * of_b);
}

// A row that has seen no key gives zeros.
Real4 mean_of(Partial partial)
{
    return mix(partial.sums * (1 / partial.total), Real4(0), bvec4(partial.total == 0));
}

// Each split of the keys leaves its means, and each row's *summary*: its pivot and its total.
POINTER(SummaryAt, Real2, 2 * REAL_BYTES)
#define SUMMARY_AT(index) AT(SummaryAt, 2 * REAL_BYTES, params.summaries, index)
