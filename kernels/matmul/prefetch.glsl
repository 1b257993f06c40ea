// Prefetches packed operands into the L2 cache, with loads whose values are not needed.
//
// The subgroups that share a panel move along k in step with each other. Without prefetching they
// would all wait, at every step, for the first of them to get it from DRAM, which takes longer than
// the step itself. So k is divided into *spans*, and at the start of a span each of those subgroups
// loads its own slice of the next span. They then wait for DRAM once in each span.

const uint BURST_BYTES = 64; // What one lane's load brings into the cache.
const uint SLICE_BYTES = SUBGROUP_SIZE * BURST_BYTES;
const uint SLICES = 32; // About as many subgroups as read a panel at one time.
const uint SPAN = SLICES * SLICE_BYTES / STEP_BYTES;

uint prefetched = 0;

// Prefetches this subgroup's slice of the span that starts `ahead` steps after a_step and b_step,
// but nothing more than `left` steps after them. Subgroups in one row of parts share a, so the
// column picks the slice of a, and the row that of b.
void prefetch_span(uint64_t a_step, uint64_t b_step, uvec2 part, uint ahead, uint left)
{
    uvec2 in_span =
        part.yx % SLICES * SLICE_BYTES + gl_SubgroupInvocationID * (BURST_BYTES - LANE_BYTES);
    uvec2 offsets = min(ahead * STEP_BYTES + in_span, min(left, ahead + SPAN) * STEP_BYTES);
    prefetched |= load_u32(a_step + offsets.x, 0) | load_u32(b_step + offsets.y, 0);
}

// Always false, though the compiler cannot know that. The kernel must branch on it, or the
// prefetching loads would be removed as dead code.
bool keep_prefetches()
{
    return prefetched != 0 && params.steps == 0;
}
