// A compute shader that shares its file with render stages.
struct Varying { @builtin(position) at: vec4f, @location(0) @interpolate(flat) shade: f32 }

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var smoothly: sampler;
@group(0) @binding(0) var<storage, read_write> points: array<vec4f>;

fn sample_at(uv: vec2f) -> vec4f { return textureSample(picture, smoothly, uv); }
fn width_of(t: texture_2d<f32>) -> u32 { return textureDimensions(t).x; }
fn moved(point: vec4f) -> vec4f { return mat4x4f() * point + 1; }

@vertex fn vertex(@location(0) point: vec4f) -> Varying { return Varying(moved(point), 1); }

@fragment fn fragment(v: Varying) -> @location(0) vec4f {
    let moved = v.shade;
    if moved < 0 { discard; }
    return sample_at(v.at.xy) * dpdx(moved);
}

@compute @workgroup_size(64)
fn step(@builtin(global_invocation_id) id: vec3u) { points[id.x] = moved(points[id.x]); }
