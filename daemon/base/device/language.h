/* The names of the languages that a user's kernel may be in. */
#pragma once

#include "base/device/interface.h"

/* "glsl", "wgsl" or "spirv"; "" for LANGUAGE_UNKNOWN. */
const char *language_name(enum language language);
/* In any letter case. LANGUAGE_UNKNOWN for any other word. */
enum language language_find(const char *name);
/* The same, with STATUS_INVALID_ARGUMENT in place of that. */
MUST_USE enum status language_parse(const char *name, enum language *out, struct error *err);
