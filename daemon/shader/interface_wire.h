/* A kernel's interface as bytes. */
#pragma once

#include "base/device/interface.h"
#include "shader/wire.h"

void interface_write(struct text *out, const struct interface *interface);
/* Fails the reader unless the bindings are in order, and each part of a type lies within it. */
void interface_read(struct wire *in, struct interface *out);
