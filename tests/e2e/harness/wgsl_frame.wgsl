// Follows each program of wgsl_programs/. Each lane has inputs of its own, calls test(), and
// records results in rows: integers, which must be equal, and floats, which must be close.
struct Inputs { a: vec4i, b: vec4i, u: vec4u, v: vec4u, x: vec4f, y: vec4f }
const LANES = 32u;
@group(0) @binding(0) var<storage> inputs: array<Inputs>;
@group(0) @binding(1) var<storage, read_write> integer_rows: array<array<vec4u, LANES>>;
@group(0) @binding(2) var<storage, read_write> float_rows: array<array<vec4f, LANES>>;

var<private> lane: u32;
var<private> a: vec4i;
var<private> b: vec4i;
var<private> u: vec4u;
var<private> v: vec4u;
var<private> x: vec4f;
var<private> y: vec4f;
var<private> rows_used: vec2u;

fn begin(index: u32) {
    lane = index;
    let own = inputs[index];
    a = own.a; b = own.b; u = own.u; v = own.v; x = own.x; y = own.y;
}

fn uints(row: vec4u) { integer_rows[rows_used.x][lane] = row; rows_used.x++; }
fn floats(row: vec4f) { float_rows[rows_used.y][lane] = row; rows_used.y++; }
fn ints(row: vec4i) { uints(vec4u(row)); }
fn bools(row: vec4<bool>) { uints(vec4u(row)); }
fn put(number: i32) { ints(vec4(number)); }

@compute @workgroup_size(LANES)
fn frame(@builtin(local_invocation_index) index: u32) {
    begin(index);
    test();
}
