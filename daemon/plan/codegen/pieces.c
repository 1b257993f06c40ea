/* Chooses the width of a kernel's pieces. */
#include "plan/codegen/pieces.h"

#include "base/system/numeric.h"
#include "plan/codegen/indexing.h"

enum {
    MIN_ELEMENTS = 1 << 18,
    /* A piece inlines the expression once for each element. The unit is that of code_size.h. */
    MAX_PIECE_CODE_SIZE = 256,
};

/* A thread that takes more elements runs more iterations of the loops in some functions. */
bool pieces_suit(const struct builder *builder, const struct shape *shape)
{
    return shape_count(shape) >= MIN_ELEMENTS && caps_has(builder->caps, FEATURE_LONG_LOOPS);
}

/* Whether the term reads a new element of memory for each of the expression's. A broadcast array
 * comes from the cache, so its dtype does not matter. */
static bool is_streamed(const struct term *term, const struct shape *shape)
{
    bool streamed = term->kind == TERM_LOAD;
    for (unsigned i = 0; i < shape->rank; i++)
        streamed &= shape->dims[i] == 1 || term->layout.strides[i] != 0;
    return streamed;
}

/* The widest dtype decides, because a load or store of more than 16 bytes a thread is split into
 * several that each touch only a part of every sector of memory. */
uint32_t pieces_widest(struct builder *builder, const struct elementwise *x, enum dtype stored)
{
    uint64_t size = stored == DTYPE_NONE ? 0 : dtype_size(stored);
    unsigned code_size = 0;
    struct term_list list = elementwise_terms(builder->temp_arena, x);
    for (size_t i = 0; i < list.terms.count; i++) {
        const struct term *term = list.terms.items[i];
        code_size += term->code_size;
        if (is_streamed(term, &x->shape))
            size = max_u64(size, dtype_size(term->dtype));
    }
    if (size == 0 || !pieces_suit(builder, &x->shape))
        return QUAD_WIDTH;
    uint32_t width = PIECE_BYTES;
    while (width > QUAD_WIDTH &&
           (width * size > PIECE_BYTES || width * code_size > MAX_PIECE_CODE_SIZE))
        width /= 2;
    return width;
}

void pieces_attach(struct launch *launch, struct piece piece)
{
    launch->piece = piece;
    launch_define(launch, "PIECE", piece.width);
    if (piece.width > 1)
        text_append(&launch->code, "#include \"lib/pieces.glsl\"\n");
}

bool piece_is_packed(struct piece piece, enum dtype dtype)
{
    size_t size = dtype_size(dtype);
    return piece.width > 1 && size < sizeof(uint32_t) && piece.width * size <= PIECE_BYTES;
}
