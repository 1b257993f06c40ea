/* The host side of kernels/matmul/stream/norm.glsl. The term is a call of one of two names for that
 * file's normalised(), on the norm's input and the root of its eps. */
#include "plan/kernels/matmul/staged_norm.h"

#include "plan/codegen/glsl.h"
#include "plan/codegen/loader.h"
#include "plan/graph/code_size.h"
#include "plan/kernels/matmul/stream_tiling.h"

static const char rms_norm[] = "rms_normalised", layer_norm[] = "layer_normalised";

struct elementwise staged_norm_of(struct builder *builder, const struct node *norm)
{
    const struct rowwise_options *options = norm->kernel.detail;
    const struct elementwise *x = &norm->args[0]->elementwise;
    const struct term call = {
        .kind = TERM_CALL,
        .dtype = x->root->dtype,
        .function = options->kind == ROWWISE_LAYER_NORM ? layer_norm : rms_norm,
        .code_size = CODE_SIZE_LOAD,
        .arg_count = 2,
        .args = {x->root, norm->args[1]->elementwise.root},
    };
    return (struct elementwise){x->shape, term_create(builder->temp_arena, call)};
}

const struct term *staged_norm_find(struct arena *arena, const struct elementwise *x)
{
    struct term_list list = elementwise_terms(arena, x);
    for (size_t i = 0; i < list.terms.count; i++)
        if (list.terms.items[i]->function == rms_norm ||
            list.terms.items[i]->function == layer_norm)
            return list.terms.items[i];
    return NULL;
}

void staged_norm_attach(struct launch *launch, const struct elementwise *x,
                        const struct coordinates *coordinates, uint64_t rows)
{
    const struct term *norm = staged_norm_find(launch->builder->temp_arena, x);
    if (!norm)
        return;
    launch_uses_math(launch, norm->dtype);
    launch_define(launch, "NORMALISES", 1);
    launch_define(launch, "CENTRED", norm->function == layer_norm);
    launch_define(launch, "ROW_PER_SUBGROUP", rows > 1);
    launch_define(launch, "MAX_STAGED_ROWS", STREAM_MAX_STAGED_ROWS);
    launch_define(launch, "NORM_WHOLE_QUADS", x->shape.dims[x->shape.rank - 1] % 4 == 0);
    launch_define_text(launch, "NORM_SCALAR", glsl_scalar(norm->dtype));
    launch_define_text(launch, "NORM_VECTOR", glsl_vector(norm->dtype));
    launch_define_text(launch, norm->function, "normalised");
    launch_scalar(launch, "root_eps", norm->dtype, norm->args[1]->scalar);
    loader_emit(launch, "norm_input", &(struct elementwise){x->shape, norm->args[0]}, coordinates);
    text_append(&launch->code, "#include \"matmul/stream/norm.glsl\"\n");
}
