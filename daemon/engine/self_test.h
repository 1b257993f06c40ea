/* Turns off the features that a device claims but gets wrong. */
#pragma once

#include "base/async/loop.h"
#include "engine/submission/batch.h"
#include "gpu/device.h"
#include "shader/shaders.h"

/* Call this before the engine has other work and outside any callback, since it runs the loop. Each
 * driver is tested once, and after that its verdicts come from the disk cache in `shaders`. */
void self_test(const struct submitter *submitter, struct loop *loop, struct gpu *gpu,
               struct shaders *shaders);
