// The sum of sin(x) down each column, written by hand for the fused suite. A workgroup takes a column.

struct Matrix { rows: u32, row_stride: u32, column_stride: u32 }

@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
var<immediate> matrix: Matrix;

override workgroup = 256u; // A power of two.

var<workgroup> sums: array<f32, workgroup>;

@compute @workgroup_size(workgroup)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var sum = 0.0;
    for (var row = thread; row < matrix.rows; row += workgroup) {
        sum += sin(x[row * matrix.row_stride + group.x * matrix.column_stride]);
    }
    sums[thread] = sum;
    for (var half = workgroup / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if thread < half {
            sums[thread] += sums[thread + half];
        }
    }
    if thread == 0 {
        y[group.x] = sums[0];
    }
}
