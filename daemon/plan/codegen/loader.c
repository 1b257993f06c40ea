/* Generates a loader from an expression and the template in kernels/lib/loader.glsl. */
#include "plan/codegen/loader.h"

#include "plan/codegen/elementwise_glsl.h"
#include "plan/codegen/glsl.h"

void loader_attach(struct launch *launch, const char *name, const struct elementwise *elementwise,
                   const struct coordinates *coordinates)
{
    elementwise_emit(launch, name, elementwise, coordinates);
    enum dtype dtype = elementwise->root->dtype;
    text_printf(&launch->code,
                "#include \"lib/loader.glsl\"\nPADDED_LOAD(%s, %s4, %s4_padded, %s, %s)\n", name,
                name, name, glsl_scalar(dtype), glsl_vector(dtype));
}
