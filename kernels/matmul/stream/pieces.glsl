// Loads *pieces*, which are up to 16 consecutive bytes of an operand, and decodes their elements.
//
// Every `bytes` and `alignment` here is a compile-time constant, and so is every element's index.

#define Piece uvec4

// `bytes` is 2, 4, 8 or 16, and the address is a multiple of it.
Piece load_aligned(uint64_t address, uint bytes)
{
    if (bytes == 16)
        return load4_u32(address, 0);
    if (bytes == 8)
        return Piece(unpackUint2x32(load_u64(address, 0)), 0, 0);
    return Piece(bytes == 4 ? load_u32(address, 0) : load_u16(address, 0), 0, 0, 0);
}

// A piece whose loads may still be in flight. Its address and its length are multiples of its
// `alignment`, which is the size of each load. If that is 1, the loads are of the aligned words
// that the piece overlaps. These are all in its buffer, because buffers are padded.
struct Fetched {
    Piece words;
    uint last;  // A fifth word.
    uint skip;  // The bytes before the piece.
    uint count; // The bytes that exist, from the piece's first.
};

Fetched fetch_piece(uint64_t address, uint bytes, uint alignment, uint count)
{
    Fetched fetched = Fetched(Piece(0), 0, alignment == 1 ? uint(address) % 4 : 0, count);
    uint end = count > 0 ? fetched.skip + min(count, bytes) : 0;
    address -= fetched.skip;
    if (alignment == bytes) {
        if (count > 0)
            fetched.words = load_aligned(address, bytes);
    } else if (alignment == 8) {
        if (count > 0)
            fetched.words.xy = load_aligned(address, 8).xy;
        if (count > 8)
            fetched.words.zw = load_aligned(address + 8, 8).xy;
    } else {
        [[unroll]] for (uint i = 0; i < bytes / 4; i++)
            if (4 * i < end)
                fetched.words[i] = load_u32(address, i);
        if (alignment == 1 && bytes < end)
            fetched.last = load_u32(address, bytes / 4);
    }
    return fetched;
}

// The bytes past the piece's count are zero.
Piece finish_piece(Fetched fetched, uint bytes, uint alignment)
{
    if (alignment > 1)
        return fetched.words;
    Piece piece = Piece(0);
    [[unroll]] for (uint i = 0; i < bytes / 4; i++) {
        uint next = i + 1 < bytes / 4 ? fetched.words[(i + 1) % 4] : fetched.last;
        piece[i] = uint(packUint2x32(uvec2(fetched.words[i], next)) >> 8 * fetched.skip);
    }
    if (fetched.count < bytes) {
        [[unroll]] for (uint i = 0; i < bytes / 4; i++)
            piece[i] = bitfieldExtract(piece[i], 0, clamp(8 * int(fetched.count - 4 * i), 0, 32));
    }
    return piece;
}

float element_f16(Piece piece, uint i)
{
    return unpackHalf2x16(piece[i / 2])[i % 2];
}

float element_bf16(Piece piece, uint i)
{
    return uintBitsToFloat(i % 2 == 0 ? piece[i / 2] << 16 : piece[i / 2] & 0xffff0000u);
}

// Each makes a word of two floats that its dtype holds exactly.
#define pair_f16(low, high) packHalf2x16(vec2(low, high))
#define pair_bf16(low, high) (floatBitsToUint(low) >> 16 | floatBitsToUint(high) & 0xffff0000u)

float element_f32(Piece piece, uint i)
{
    return uintBitsToFloat(piece[i]);
}

#ifdef HAS_F64
double element_f64(Piece piece, uint i)
{
    return packDouble2x32(uvec2(piece[2 * i], piece[2 * i + 1]));
}
#endif

// Hides a constant from the compiler, which then keeps it in a register. An instruction can have
// only one literal, so this lets a mask and an exclusive or be a single instruction.
uint opaque(uint constant)
{
    return constant + params.zero;
}

// Gives (field ^ flip) - bias, for the i-th field of this many bits. Converting an integer to a
// float is slow, so this puts the field in the mantissa of a float whose exponent gives the field's
// lowest bit a value of 1, and subtracts that float's leading bit.
float element_of_field(Piece piece, uint i, uint bits, uint flip, uint bias)
{
    uint word = piece[i * bits / 32] >> (i * bits & 16);
    uint position = i * bits % 16;
    uint leading = (127 + 23 - position) << 23;
    uint field = word & ((1u << bits) - 1) << position;
    precise float value = uintBitsToFloat(field ^ opaque(leading | flip << position)) -
                          uintBitsToFloat(leading | bias << position);
    return value;
}

#define element_i8(piece, i) element_of_field(piece, i, 8, 128, 128)
#define element_u8(piece, i) element_of_field(piece, i, 8, 0, 0)
#define element_nibble(piece, i) element_of_field(piece, i, 4, 0, 8)
