// The packed form of a matmul's operand, which daemon/plan/matmul_pack.h lays out and explains.

#define Fragment(Use) coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, Use>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// In memory, each lane's eight elements of a fragment are one uvec4.
const uint FRAGMENT_BYTES = SUBGROUP_SIZE * 16;
const uint STEP_BYTES = PANEL / FRAGMENT * PARTS * FRAGMENT_BYTES;

// Where this lane's share of the fragment that starts at this line is, in a matrix's first step.
uint64_t first_step(uint64_t operand, uint padded_line)
{
    return operand + padded_line / PANEL * params.steps * STEP_BYTES +
           padded_line % PANEL / FRAGMENT * PARTS * FRAGMENT_BYTES + gl_SubgroupInvocationID * 16;
}
