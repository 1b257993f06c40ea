/* Names that GLSL has /* or that WGSL predeclares */, in any order and any script. */
@compute @workgroup_size(size.x, 1i,)
fn main(inputs: Inputs) {
    let p__q = 1; let gl_x = 2; let sampler2D = 3; let uint = 4;
    let Δέλτα = texture(p__q + gl_x + sampler2D + uint);
    var 変数 = vec4<i32>(Δέλτα);
    let min = max(1, 2);
    let f32 = float(min);
    let a = 1; let b = 2;
    let compared = array<bool, (8 >> 2)>(a < b || b > a, (a < b) == (b > a));
    let nested: array<vec2<i32>,1>= array(変数.xy);
    buffer[inputs.id.x + inputs.flat] = vec2(nested[0].y + i32(f32), i32(compared[a]) + table[b][a]);
}

fn texture(in: int) -> int { return in; }
fn max(a: int, b: int) -> int { return a - b; }
alias int = i32;
alias float = f32;
struct Inputs { @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_index) flat: u32 }
@group(0) @binding(slot) var<storage, read_write> buffer: Pairs;
alias Pairs = array<vec2<int>>;
const table = array(vec2(1, 2), vec2(3, 4), vec2(5, -2147483648));
const size = vec2(slot + 1, 0);
const slot = 3;
