/* Implements the context's allocation, strings and longjmp-based errors. */
#include "wgsl/ir/context.h"

#include <string.h>

#include "proto/text/text.h"

void wgsl_context_free(struct context *cx)
{
    table_free(&cx->names);
    table_free(&cx->types);
    table_free(&cx->instances);
    arena_free(&cx->arena);
}

const struct fault *wgsl_try(struct context *cx, void (*pass)(void *), void *argument)
{
    jmp_buf handler;
    jmp_buf *outer = cx->handler;
    unsigned depth = cx->depth;
    cx->handler = &handler;
    if (setjmp(handler) == 0) {
        pass(argument);
        cx->fault = NULL;
    }
    cx->handler = outer;
    cx->depth = depth;
    return cx->fault;
}

void wgsl_raise(struct context *cx, const struct fault *fault)
{
    cx->fault = fault;
    longjmp(*cx->handler, 1);
}

struct fault *wgsl_fault(struct context *cx, enum status status, uint32_t at, const char *message)
{
    return arena_copy(&cx->arena, &(struct fault){status, at, message, NULL}, sizeof(struct fault));
}

void wgsl_descend(struct context *cx, uint32_t at)
{
    if (++cx->depth > MAX_DEPTH)
        FAIL(cx, at, "this nests deeper than the depth limit of %d; split it up", MAX_DEPTH);
}

void wgsl_ascend(struct context *cx)
{
    cx->depth--;
}

void *wgsl_alloc(struct context *cx, size_t count, size_t size)
{
    _Static_assert(MAX_WORKING_BYTES == 128 << 20, "the message names it");
    static const struct fault full = {
        STATUS_COMPILE_ERROR, NOWHERE,
        "the shader takes more than the limit of 128 MiB to translate; make it smaller", NULL};
    if (cx->arena.bytes + count * size > MAX_WORKING_BYTES)
        wgsl_raise(cx, &full);
    return arena_alloc(&cx->arena, count, size);
}

char *wgsl_copy(struct context *cx, const char *text, size_t size)
{
    char *copy = MAKE(cx, char, size + 1);
    return size > 0 ? memcpy(copy, text, size) : copy;
}

const char *wgsl_format(struct context *cx, const char *format, ...)
{
    char start[128];
    va_list args;
    va_start(args, format);
    size_t size = (size_t)text_format(start, sizeof start, format, args);
    va_end(args);
    if (size < sizeof start)
        return wgsl_copy(cx, start, size);

    char *text = MAKE(cx, char, size + 1);
    va_start(args, format);
    text_format(text, size + 1, format, args);
    va_end(args);
    return text;
}

const char *wgsl_join(struct context *cx, const char *const *items, size_t count,
                      const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(items[i]) + strlen(separator);
    char *text = MAKE(cx, char, size);
    char *end = text;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), items[i]);
    return text;
}

struct symbol *wgsl_name(struct context *cx, const char *text, size_t size)
{
    struct symbol *name = table_find(&cx->names, text, size);
    if (!name) {
        name = MAKE(cx, struct symbol, 1);
        name->text = wgsl_copy(cx, text, size);
        table_insert(&cx->names, name->text, size, name);
    }
    return name;
}

bool wgsl_listed(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *p = strstr(list, word); p && *p; p = strstr(p + 1, word))
        if ((p == list || p[-1] == ' ') && (p[size] == ' ' || !p[size]))
            return true;
    return false;
}
