/* Sizes and launches the kernels that hold a panel in registers (see kernels/linalg/panel.glsl). */
#pragma once

#include "plan/kernels/linalg/matrices.h"

struct panel_tiling {
    uint32_t threads;
    uint64_t lanes, rows_per_lane, width;
};

/* For a panel that one team must hold whole. It is as wide as registers allow, up to `widest`. */
struct panel_tiling panel_tiling_of(const struct caps *caps, enum dtype dtype, uint64_t rows,
                                    uint64_t widest);

/* The smallest width that holds this many columns. */
uint64_t panel_width_for(uint64_t columns);

/* Whether a kernel can move the rows of these matrices in whole quads. */
bool panel_is_aligned(const struct view *m);

/* The panel has the rows and columns of `panel`, which the caller must still attach. */
struct launch panel_launch(struct builder *builder, const char *file,
                           const struct panel_tiling *tiling, const struct view *panel,
                           bool aligned);
void panel_launch_end(struct launch *launch, const char *name, const struct panel_tiling *tiling,
                      enum dtype dtype, uint64_t teams);
