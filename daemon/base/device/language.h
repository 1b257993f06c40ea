/* The names of the languages that a user's kernel may be in. */
#pragma once

#include "base/device/interface.h"

/* "glsl", "wgsl" or "spirv"; "" for LANGUAGE_UNKNOWN. */
const char *language_name(enum language language);
/* Ignores letter case. Returns LANGUAGE_UNKNOWN for any other word. */
enum language language_find(const char *name);
/* The same, but fails with STATUS_INVALID_ARGUMENT for any other word. */
MUST_USE enum status language_parse(const char *name, enum language *out, struct error *err);
