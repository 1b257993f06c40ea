/* Detects a kernel's language from its content. */
#pragma once

#include "base/device/interface.h"

/* Returns LANGUAGE_UNKNOWN if there is no sign of any language. */
enum language language_of(const char *bytes, size_t size);
