/* Builds kernels in the test's own process, for a made-up device. */
#pragma once

#include "compiler/build.h"
#include "unit.h"

/* Before the body of a GLSL kernel, so that its first line is line 2. */
#define GLSL "#version 450\n"

/* The last build. It lasts until the next. */
struct built {
    struct target target; /* A test may change it before a build, for that build. */
    struct module module;
    enum status status;
    struct error err;
};
extern struct built built;

/* For a group of tests. */
int built_set_up(void **state);
int built_tear_down(void **state);

const struct interface *build_source(struct module_source source);
const struct interface *build_text(const char *text);
/* SPIR-V from its assembly. It lasts until the next call. */
struct module_source assembled(const char *assembly);

/* How often a string stands in the disassembly of what was built. */
size_t count_in_spirv(const char *needle);

#define assert_built() assert_string_equal(built.status == STATUS_OK ? "" : built.err.detail, "")
#define assert_refused(code, words)                                                                \
    do {                                                                                           \
        assert_string_equal(strstr(built.err.detail, words) ? (words) : built.err.detail, words);  \
        assert_int_equal(built.status, code);                                                      \
    } while (0)
