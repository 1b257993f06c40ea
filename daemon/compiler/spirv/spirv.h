/* A valid SPIR-V module, split into instructions and indexed by id. */
#pragma once

#include <spirv/unified1/spirv.h>

#include "base/containers/arena.h"
#include "base/system/blob.h"
#include "shader/target.h"

enum { SPIRV_HEADER_WORDS = 5, SPIRV_VERSION_WORD = 1, SPIRV_BOUND_WORD = 3 };

struct instruction {
    SpvOp op;
    uint32_t type, result;    /* 0 if it has none. */
    const uint32_t *operands; /* The words after those two. */
    uint32_t count;
    const uint32_t *ids; /* Those of its operands that are ids. */
    uint32_t id_count;
    bool debug_only; /* Debugging information or reflection, which the driver is not given. */
    const struct instruction *next_annotation; /* The next name or decoration of the same id. */
};

/* What is known of an id. Each pass adds its part. */
struct id_info {
    const struct instruction *definition;
    const struct instruction *annotations;

    bool known; /* A scalar constant whose value is `value`, with zeros above its width. */
    uint64_t value;

    uint64_t bytes, alignment; /* A type's size outside a buffer. It saturates at 4 GiB. */

    bool used, reads, writes; /* How the entry point uses a variable or a function. */
    uint64_t array_bytes;     /* A function's own arrays, plus its callees' for each call. */
};

struct spirv {
    struct arena *arena;
    const struct target *target;
    const uint32_t *header;
    ARRAY(struct instruction) code;
    struct id_info *ids;
    const struct instruction *entry; /* The OpEntryPoint that was chosen. */
    /* The workgroup size needs a constant that was not given, so no code will be written. */
    bool provisional;
};

#define EACH_INSTRUCTION(name, spirv)                                                              \
    for (const struct instruction *(name) = (spirv)->code.items;                                   \
         (name) < (spirv)->code.items + (spirv)->code.count; (name)++)

/* Takes either byte order, and validates. The arena and the target must be set. */
MUST_USE enum status spirv_read(struct spirv *spirv, const void *bytes, size_t size,
                                struct error *err);
MUST_USE enum status spirv_validate(const struct target *target, struct blob words,
                                    struct error *err);

static inline const struct instruction *spirv_definition(const struct spirv *spirv, uint32_t id)
{
    return spirv->ids[id].definition;
}

static inline const struct instruction *spirv_type_of(const struct spirv *spirv, uint32_t value)
{
    return spirv_definition(spirv, spirv_definition(spirv, value)->type);
}

/* The type that a pointer points to. */
static inline const struct instruction *spirv_pointee(const struct spirv *spirv, uint32_t pointer)
{
    return spirv_definition(spirv, spirv_type_of(spirv, pointer)->operands[1]);
}

static inline SpvStorageClass spirv_storage(const struct spirv *spirv, uint32_t pointer)
{
    return (SpvStorageClass)spirv_type_of(spirv, pointer)->operands[0];
}

/* Whether the instruction makes a pointer from the one that is its first operand. */
static inline bool spirv_derives_pointer(SpvOp op)
{
    return op == SpvOpAccessChain || op == SpvOpInBoundsAccessChain || op == SpvOpCopyObject;
}

/* Whether the driver bounds-checks accesses to this storage class. */
static inline bool spirv_is_binding(SpvStorageClass storage)
{
    return storage == SpvStorageClassStorageBuffer || storage == SpvStorageClassUniform;
}

/* The string that starts at an operand. */
static inline const char *spirv_string(const struct instruction *instruction, uint32_t operand)
{
    return (const char *)&instruction->operands[operand];
}

/* Pass this as `member` to ask about the id itself. */
#define WHOLE UINT32_MAX

/* "" if it has none. */
const char *spirv_name(const struct spirv *spirv, uint32_t id, uint32_t member);
/* The decoration's operands, or NULL if it is absent. */
const uint32_t *spirv_decoration(const struct spirv *spirv, uint32_t id, uint32_t member,
                                 SpvDecoration decoration);
/* Returns a name such as "Int64Atomics", in the arena. */
const char *spirv_capability_name(const struct spirv *spirv, uint32_t capability);
