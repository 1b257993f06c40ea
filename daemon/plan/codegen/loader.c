/* Connects a kernel to a formula, and to the padded load of kernels/lib/source.glsl. */
#include "plan/codegen/loader.h"

#include "plan/codegen/elementwise_glsl.h"
#include "plan/codegen/glsl.h"

void source_attach(struct launch *launch, const char *name, const struct formula *formula,
                   const struct coordinates *coordinates)
{
    formula_emit(launch, name, formula, coordinates);
    enum dtype dtype = formula->root->dtype;
    text_printf(&launch->code,
                "#include \"lib/source.glsl\"\nPADDED_LOAD(%s, %s4, %s4_padded, %s, %s)\n", name,
                name, name, glsl_scalar(dtype), glsl_vector(dtype));
}
