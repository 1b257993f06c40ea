// Brings packed operands into the device's outer cache before they are needed.
//
// Subgroups that share a panel go along k side by side. So at every step all would wait for the first
// of them to get it from memory, which takes longer than a step does. Instead k is cut into spans, and at
// the start of one each sharer touches its own slice of the next. That is one wait for a whole span.

const uint BURST_BYTES = 64; // That memory gives for one lane's load.
const uint SLICE_BYTES = SUBGROUP_SIZE * BURST_BYTES;
const uint SLICES = 32; // About as many subgroups as read a panel at one time.
const uint SPAN = SLICES * SLICE_BYTES / STEP_BYTES;

uint touched = 0;

// Touches the span that starts `ahead` steps on from this lane's places, and nothing past `left` steps.
void touch_span(uint64_t a_step, uint64_t b_step, uvec2 part, uint ahead, uint left)
{
    uvec2 in_span = part.yx % SLICES * SLICE_BYTES + gl_SubgroupInvocationID * (BURST_BYTES - LANE_BYTES);
    uvec2 offsets = min(ahead * STEP_BYTES + in_span, min(left, ahead + SPAN) * STEP_BYTES);
    touched |= load_u32(a_step + offsets.x, 0) | load_u32(b_step + offsets.y, 0);
}

// False, but a compiler cannot tell. Unless something depends on this, it drops the loads.
bool touches_matter()
{
    return touched != 0 && params.steps == 0;
}
