/* Turns off the features that a device claims but gets wrong. */
#pragma once

#include "engine/engine.h"

/* Before the engine has other work, and outside any callback: it turns the loop until it is done.
 * A driver is probed once, and from then on its verdicts come from the disk cache. */
void self_test(struct engine *engine);
