/* Tells a kernel's language by its content. */
#pragma once

#include "base/device/interface.h"

/* LANGUAGE_UNKNOWN if nothing gives it away. */
enum language language_of(const char *bytes, size_t size);
