/* What the passes of one translation share: memory, interned names, limits and error handling.
 *
 * The first error ends a pass with a longjmp to the nearest wgsl_try. So that this leaks nothing,
 * the passes allocate only from the context. */
#pragma once

#include <setjmp.h>
#include <stdint.h>
#include <stdnoreturn.h>

#include "base/containers/arena.h"
#include "base/containers/table.h"
#include "proto/base/error.h"

/* Each is at least what the WGSL specification asks for. docs/reference/wgsl.md lists them. */
enum {
    MAX_SOURCE_BYTES = 1 << 20,
    MAX_NAME_BYTES = 1024,
    MAX_DEPTH = 512,
    MAX_LIST = 1023, /* Members, parameters, or selectors of one switch. */
    MAX_TYPE_DEPTH = 32,
    MAX_TYPE_PARTS = 1 << 14,
    MAX_VALUE_BYTES = 1 << 20,
    MAX_WORKING_BYTES = 128 << 20,
    MAX_GLSL_BYTES = 8 << 20,
    MAX_STATEMENTS = 1 << 20,
};

/* Positions in the source are byte offsets, and are called `at`. */
#define NOWHERE UINT32_MAX

struct fault {
    enum status status;
    uint32_t at;
    const char *message;
    const struct decl *blamed; /* The override whose value caused the error, or NULL. */
};

/* An interned identifier or operator. There is one for each spelling, so they compare by
 * address. */
struct symbol {
    const char *text;
    bool keyword, reserved;
    const struct builtin *builtin; /* The first overload. */
    struct decl *decl;             /* The innermost that is in scope. */
};

struct context {
    struct arena arena;
    struct table names, types, instances;
    jmp_buf *handler;
    const struct fault *fault;
    unsigned depth;
};

void wgsl_context_free(struct context *cx);

/* Runs the pass, and returns the fault that ended it or NULL. */
const struct fault *wgsl_try(struct context *cx, void (*pass)(void *), void *argument);
noreturn void wgsl_raise(struct context *cx, const struct fault *fault);
struct fault *wgsl_fault(struct context *cx, enum status status, uint32_t at, const char *message);

#define FAIL_AS(cx, status, at, ...)                                                               \
    wgsl_raise(cx, wgsl_fault(cx, status, at, wgsl_format(cx, __VA_ARGS__)))
#define FAIL(cx, at, ...) FAIL_AS(cx, STATUS_COMPILE_ERROR, at, __VA_ARGS__)

/* Call these around each step of a recursion whose depth the source decides. */
void wgsl_descend(struct context *cx, uint32_t at);
void wgsl_ascend(struct context *cx);

void *wgsl_alloc(struct context *cx, size_t count, size_t size) __attribute__((returns_nonnull));
#define MAKE(cx, type, count) ((type *)wgsl_alloc(cx, count, sizeof(type)))
#define APPEND(cx, array, item) (*ARRAY_PUSH(&(cx)->arena, array) = (item))

char *wgsl_copy(struct context *cx, const char *text, size_t size) __attribute__((returns_nonnull));
const char *wgsl_format(struct context *cx, const char *format, ...) PRINTF_LIKE(2, 3)
    __attribute__((returns_nonnull));
const char *wgsl_join(struct context *cx, const char *const *items, size_t count,
                      const char *separator);

struct symbol *wgsl_name(struct context *cx, const char *text, size_t size);
/* Whether a space-separated list contains the word. */
bool wgsl_listed(const char *list, const char *word);
