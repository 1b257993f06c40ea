/* Bringing durable buffers back from the state directory. */
#pragma once

#include "engine/engine.h"

/* For an engine that is starting. Runs the loop meanwhile. Damage is no failure, but buffers that
 * do not fit in memory are: to start without them would look as if they had been lost. */
MUST_USE enum status restore_buffers(struct engine *engine, struct error *err);
