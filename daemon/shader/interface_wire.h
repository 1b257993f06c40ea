/* Serialises a kernel's interface. */
#pragma once

#include "base/device/interface.h"
#include "shader/wire.h"

void interface_write(struct text *out, const struct interface *interface);
/* Fails the reader unless the bindings are sorted and each member lies within its type. */
void interface_read(struct wire *in, struct interface *out);
