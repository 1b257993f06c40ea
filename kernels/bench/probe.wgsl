// Three copies for the probe suite, each of which asks a little more of the driver.

@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

const WIDTH = 64u;

var<workgroup> staged: array<f32, WIDTH>;

@compute @workgroup_size(1)
fn copy(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = x[id.x];
}

@compute @workgroup_size(WIDTH)
fn copy_64(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = x[id.x];
}

// Each thread stores the element that another one loaded.
@compute @workgroup_size(WIDTH)
fn shared_memory(@builtin(global_invocation_id) id: vec3u,
                 @builtin(local_invocation_index) thread: u32) {
    staged[thread] = x[id.x];
    workgroupBarrier();
    y[id.x ^ (WIDTH - 1)] = staged[thread ^ (WIDTH - 1)];
}
