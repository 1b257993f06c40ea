// What softmax or a norm needs to know of a row, or of a segment of one.
#include "rows_lanes.glsl"

const bool SOFTMAX = KIND == KIND_SOFTMAX;
const bool CENTRED = KIND == KIND_LAYER_NORM;

// Values are measured from the pivot, so that exponentials do not overflow nor variances cancel.
//
//                 pivot             offset                   spread
//     softmax     the largest       0                        the sum of the exponentials
//     layer_norm  about the mean    the mean less the pivot  the variance
//     rms_norm    0                 0                        the mean square
struct Summary {
    Real pivot, offset, spread, count;
};

// The least pivot of a softmax. It is finite, so that a segment of -inf adds 0 to its row's sum.
const Real LOWEST = Real(LOWEST_FINITE);

Summary load_summary(uint64_t address, uint index)
{
    Quad fields = PASTE(load4_, DTYPE)(address, index * 4);
    return Summary(fields.x, fields.y, fields.z, fields.w);
}

void store_summary(uint64_t address, uint index, Summary s)
{
    PASTE(store4_, DTYPE)(address, index * 4, Quad(s.pivot, s.offset, s.spread, s.count));
}

// Completes a summary from each lane's sum of deviations from the pivot, and of spreads.
Summary summarise(Real pivot, Real deviations, Real spreads, Real count)
{
    Summary summary = Summary(pivot, Real(0), lanes_sum(spreads, 1), count);
    if (!SOFTMAX)
        summary.spread *= real_reciprocal(count);
    if (CENTRED) {
        summary.offset = fn_divide(lanes_sum(deviations, 2), count);
        Real variance = fn_max(summary.spread - summary.offset * summary.offset, Real(0));
        summary.spread = real_is_finite(summary.spread) ? variance : summary.spread;
    }
    return summary;
}
