// What constant expressions come to. Translating this is the test.
enable f16;

const_assert 0x7fffffffffffffff - 1 == 9223372036854775806;
const_assert 2147483647i + 1i == -2147483647 - 1 && 0u - 1u == 4294967295 && 65536u * 65536u == 0;
const_assert all(vec3(-11, 11, -11) % vec3(7, -7, -7) == vec3(-4, 4, -4));
const_assert all(vec3(-11, 11, -11) / vec3(7, -7, -7) == vec3(-1, -1, 1));
const_assert 7 / 2 == 3 && 7 / 2.0 == 3.5 && -5.5 % 2 == -1.5 && 1--1 == 2;
const_assert (1 << 40) >> 38 == 4 && (-8i >> 1) == -4 && (1u << 31) == 0x80000000 && ~0u == 0xffffffff;
const_assert (6 & 3) == 2 && (6 | 3) == 7 && (6 ^ 3) == 5 && (true & !false) && (false | true);
const_assert 1 + 2 * 3 == 7 && (0x120 >> 4 & 3 | 8) == 10 && (true || false && false);
const_assert !(false && 1 / 0 == 1) && (true || 1i << 40 == 0);
const_assert 1 <= 1 && 2 >= 1 && 1 != 2 && !(1 < 1) && 2.5 > 2;

const_assert 0x1p-2 == .25 && 0x.8 == 0.5 && 1e2 == 100. && 0x1f == 31 && 1f == 1 && 0X1P1f == 2;
const_assert 0.1 + 0.2 != 0.3 && 0.1f + 0.2f == 0.3f && 16777216f + 1 == 16777216 && 2048h + 1 == 2048;
const_assert i32(-3.9) == -3 && u32(-1f) == 0 && u32(1e20f) == 4294967040 && i32(1e20f) == 2147483520;
const_assert u32(-1i) == 4294967295 && i32(4294967295u) == -1 && f32(true) == 1 && bool(0.5) && !bool(0);
const_assert bitcast<u32>(1f) == 0x3f800000 && bitcast<f32>(0xc0000000) == -2 && bitcast<i32>(~0u) == -1;
const_assert bitcast<u32>(vec2h(1, -2)) == 0xc0003c00 && bitcast<vec4h>(vec2u(0, 0x3c00)).z == 1;

struct Pair { a: i32, b: array<vec2f, 2> }
const pair = Pair(1, array(vec2(2, 3), vec2f()));
const_assert pair.b[0].y == 3 && pair.b[1][0] == 0 && Pair().b[1].x == 0 && array(1, 2.5)[0] / 2 == 0.5;
const_assert all(vec4(vec2(1, 2), 3, 4).wzyx == vec4(4, 3, 2, 1)) && all(2 * vec2(1) + 1 == vec2(3));

const m = mat2x3(1, 2, 3, 4, 5, 6);
const_assert all(m * vec2(1, 10) == vec3(41, 52, 63)) && all(vec3(1, 10, 100) * m == vec2(321, 654));
const_assert all((m * transpose(m))[1] == vec3(22, 29, 36)) && (2 * m - m + m)[1].z == 12;
const_assert determinant(mat3x3(2, 0, 1, 1, 3, 2, 1, 1, 4)) == 18;
const_assert dot(vec2(1, 2), vec2(3, 4)) == 11 && all(cross(vec3(1, 0, 0), vec3(0, 1, 0)) == vec3(0, 0, 1));
const_assert length(vec2(3, 4)) == 5 && distance(1, 4) == 3 && normalize(vec2(0, 2)).y == 1;
const_assert all(reflect(vec2(1, -1), vec2(0, 1)) == vec2(1)) && refract(vec2(0, -1), vec2(0, 1), 0.5).y == -1;
const_assert faceForward(vec2(1), vec2(1), vec2(1)).x == -1 && any(vec2(false, true));

const_assert abs(-2) == 2 && sign(-0.5) == -1 && clamp(5, 1, 3) == 3 && min(1, 2u) == 1 && max(1, 2.5) == 2.5;
const_assert round(2.5) == 2 && round(3.5) == 4 && fract(-0.25) == 0.75 && trunc(-1.5) == -1;
const_assert pow(2, 10) == 1024 && inverseSqrt(4) == 0.5 && fma(2, 3, 4) == 10 && ldexp(3, 2) == 12;
const_assert mix(2, 4, 0.25) == 2.5 && step(1, 1) == 1 && smoothstep(0, 2, 1) == 0.5 && saturate(2) == 1;
const_assert degrees(atan2(1, 0)) == 90 && radians(180) == acos(-1) && quantizeToF16(2049) == 2048;
const_assert frexp(12).fract == 0.75 && frexp(vec2(12f)).exp.y == 4 && modf(-1.25).whole == -1;
const_assert all(select(vec2(1), vec2(2), vec2(true, false)) == vec2(2, 1));

const_assert countLeadingZeros(1u) == 31 && countTrailingZeros(0) == 32 && countOneBits(-1) == 32;
const_assert firstLeadingBit(-1) == -1 && firstLeadingBit(-3) == 1 && firstLeadingBit(~0u) == 31;
const_assert firstTrailingBit(12) == 2 && firstTrailingBit(0u) == 0xffffffff && reverseBits(1u) == 1 << 31;
const_assert extractBits(0xf0, 4, 4) == -1 && extractBits(0xf0u, 4, 4) == 15 && extractBits(-1, 3, 0) == 0;
const_assert insertBits(0xffu, 0, 4, 4) == 15 && insertBits(0, -1, 0, 32) == -1;
const_assert pack4x8unorm(vec4(0, 1, 2, 0.5)) == 0x80ffff00 && pack2x16snorm(vec2(-1, 1)) == 0x7fff8001;
const_assert unpack4x8snorm(0x80).x == -1 && unpack2x16unorm(0xffff0000).y == 1;
const_assert pack2x16float(vec2(1, -2)) == 0xc0003c00 && unpack2x16float(0xc0003c00).y == -2;
const_assert pack4xI8(vec4(-1, 256, 1, 2)) == 0x020100ff && pack4xI8Clamp(vec4(-200, 200, 0, 0)) == 0x7f80;
const_assert pack4xU8Clamp(vec4(300, 0, 0, 0)) == 255 && unpack4xI8(0xff00).y == -1 && unpack4xU8(0xff00).y == 255;
const_assert dot4I8Packed(0x02ff, 0x0304) == 2 && dot4U8Packed(0x02ff, 0x0304) == 1026;

@compute @workgroup_size(1) fn main() {}
