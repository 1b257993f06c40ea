/* The GLSL and WGSL files of this folder, embedded in the daemon at build time. */
#pragma once

#include "proto/base/embedded.h"

extern const struct embedded_files kernel_files;
