// How matmul/tensor.comp loads a piece (see matmul/tile.glsl) and converts it to Elements.
//
// An operand that is narrower than an Element holds integers: i8, u8 or nibbles. A piece keeps
// their stored bits in its first words, and those of any scale in its last, until it is written to
// shared memory. Converting it any sooner would wait for the load.

const uint ELEMENT_BITS = 8 * OPERAND_BYTES;

POINTER(TwoWords, uvec2, 8)
POINTER(WholePiece, Piece, PIECE * OPERAND_BYTES)

Piece load_piece(Panel panel, uint index)
{
    if (panel.bits == ELEMENT_BITS)
        return AT(WholePiece, OPERAND_BYTES, panel.address, index);
    Piece piece = Piece(0);
    if (panel.bits == 8)
        piece.xy = AT(TwoWords, 1, panel.address, index);
    else
        piece.x = load_u32(panel.address, index / 8);
    return piece;
}

Piece gather_piece(Panel panel, uint64_t address, uint count)
{
    Piece piece = Piece(0);
    [[unroll]] for (uint i = 0; i < PIECE; i++) {
        uint bit = i * panel.bits;
        if (i == 0 || i < count)
            piece[bit / 32] |= (panel.bits == 8 ? load_u8(address, i) : load_u16(address, i))
                               << bit % 32;
    }
    return piece;
}

#if SUM_IS_INTEGER
#define convert_piece(panel, piece) (piece)
#else

#if QUANTISED
// A scale has the Elements' dtype, since they hold it exactly and no float is narrower.
Piece scale_piece(Piece piece, uint64_t scales, uint index)
{
    return Piece(piece.xyz, load_u16(scales, index));
}
#endif

// Integers become floats without a conversion instruction, which GPUs run slowly. Each is made
// unsigned by adding a bias, and put in the low bits of a power of two whose last place is 1. That
// power and the bias are then subtracted. The result is a word of two Elements.
#if IS_BF16
spirv_instruction(id = 124) uint word_of_pair(bf16vec2 pair); // OpBitcast

uint convert_pair(uvec2 biased, uint bias, bool scaled, uint scale)
{
    precise vec2 pair = uintBitsToFloat(biased | 0x4b000000u) - (exp2(23.0) + bias);
    return word_of_pair(bf16vec2(scaled ? pair * uintBitsToFloat(scale << 16) : pair));
}
#else
uint convert_pair(uvec2 biased, uint bias, bool scaled, uint scale)
{
    precise f16vec2 pair =
        unpackFloat2x16(biased.x | biased.y << 16 | 0x64006400u) - float16_t(1024 + bias);
    return packFloat2x16(scaled ? pair * unpackFloat2x16(scale).x : pair);
}
#endif

Piece convert_piece(Panel panel, Piece piece)
{
    if (panel.bits == ELEMENT_BITS)
        return piece;
    bool is_i8 = bool(panel.is_b ? B_IS_I8 : A_IS_I8);
    uvec2 words = piece.xy ^ (is_i8 ? 0x80808080u : 0);
    uint bias = is_i8 ? 128 : panel.bits == 4 ? 8 : 0;

    Piece converted;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint bit = 2 * i * panel.bits;
        uvec2 biased = uvec2(words[bit / 32]) >> uvec2(bit, bit + panel.bits) % 32;
        converted[i] = convert_pair(biased & (1u << panel.bits) - 1, bias,
                                    panel.is_b && bool(QUANTISED), piece.w);
    }
    return converted;
}
#endif
