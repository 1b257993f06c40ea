/* Connects a kernel to the stores of kernels/lib/sink.glsl. */
#include "plan/sink.h"

#include "plan/glsl.h"

void sink_attach(struct launch *launch, const struct sink *sink, const struct sink_layout *layout)
{
    launch_writes(launch, "sink_address", sink->region);
    launch_u32(launch, "sink_rows", layout->rows);
    launch_u32(launch, "sink_columns", layout->columns);
    launch_define_text(launch, "SINK_DTYPE", dtype_name(sink->dtype));
    launch_define_text(launch, "SINK_SCALAR", glsl_scalar(layout->computed));
    launch_define_text(launch, "SINK_VECTOR", glsl_vector(layout->computed));
    launch_define_text(launch, "SINK_STORED", glsl_scalar(sink->dtype));
    launch_define_text(launch, "SINK_STORED4", glsl_vector(sink->dtype));
    launch_define(launch, "SINK_ALIGNED", layout->columns % 4 == 0);
    text_append(&launch->code, "#include \"lib/sink.glsl\"\n");
}
