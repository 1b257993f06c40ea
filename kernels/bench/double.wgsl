// y = 2 x, for the cache suite.

@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

// No thread has this id. The suite replaces it with another unused number, to get a kernel that no
// cache has seen, not even the driver's.
const NO_THREAD = 4294967295u;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&x) && id.x != NO_THREAD {
        y[id.x] = 2 * x[id.x];
    }
}
