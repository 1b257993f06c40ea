/* The one Vulkan device. Any thread may use it, and make slabs and pipelines on it. */
#pragma once

#include "base/device/caps.h"
#include "proto/base/error.h"

struct gpu;

/* `selector` is an index, part of a name or an identity; NULL takes the best device, and a CPU one
 * last. */
MUST_USE enum status gpu_open(const char *selector, struct gpu **out, struct error *err);
/* After everything made on it is gone. Accepts NULL. */
void gpu_close(struct gpu *gpu);

const struct caps *gpu_caps(const struct gpu *gpu);
/* Only while no other thread is making a pipeline. `why` is a static string. */
void gpu_turn_off(struct gpu *gpu, enum feature feature, const char *why);
