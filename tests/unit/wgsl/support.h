/* Translates WGSL for a test, and compiles what comes out. */
#pragma once

#include "unit.h"
#include "wgsl/wgsl.h"

#define MAIN "@compute @workgroup_size(1) fn main() "

struct outcome {
    struct arena arena; /* For the test to free. */
    enum status status;
    struct wgsl_translation wgsl;
    struct error err;
};

/* A size of 0 stands for the length of a string. */
struct outcome translate(struct wgsl_params params);
/* The same, but it must work, and the GLSL must compile. */
struct outcome translate_well(struct wgsl_params params);

/* The SPIR-V of GLSL that must compile, as text in the arena. */
const char *assemble(struct arena *arena, const char *glsl);

/* The text of each file in e2e/wgsl_samples/, then NULL; or of one, by name. */
const char **read_programs(struct arena *arena);
const char *read_program(struct arena *arena, const char *name);
