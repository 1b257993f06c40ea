/* Adds two workarounds to a hardened module, for the lavapipe of Mesa 22 and drivers like it.
 *
 * That driver allows a thread 65,535 loop iterations in all, after which every loop ends after one
 * pass. So a new entry point calls the user's, runs a short loop of its own, and raises a status if
 * that loop ends early.
 *
 * The driver also recompiles a kernel at a dispatch, inside the daemon, inlining the uniforms and
 * push constants that decide a branch. To prevent that, each such value passes through an opaque
 * function, which as far as the driver can tell might return zero instead. */
#include <string.h>

#include "compiler/passes/passes.h"
#include "compiler/spirv/spirv_write.h"

#define SPIRV_VERSION(minor) (0x10000U | (minor) << 8)

/* The words of a struct plan_status that are used here. The count stays zero. */
enum { STATUS_RAISED, STATUS_COUNT, STATUS_WORDS };

/* This is more than the few iterations that the driver may peel off the loop. */
enum { CHECK_ITERATIONS = 8 };

struct rewriter {
    const struct spirv *spirv;
    struct text head, decorations, declarations, functions, added_functions;
    uint32_t next_id;
    uint32_t *opaque_functions; /* By the id of their type. */
    uint32_t user_main;
    uint32_t bool_type, uint_type, word_pointer;
    uint32_t numbers[2]; /* The constants 0 and 1. */
    uint32_t status;     /* The variable of the added binding. */
    uint32_t never;      /* A private bool that is false, which the driver cannot know. */
};

static uint32_t add_value(struct rewriter *w, struct text *to, SpvOp op, uint32_t type,
                          const uint32_t *operands, size_t count)
{
    spirv_put(to, op, type, w->next_id, operands, count);
    return w->next_id++;
}

static uint32_t declare(struct rewriter *w, SpvOp op, uint32_t type, const uint32_t *operands,
                        size_t count)
{
    return add_value(w, &w->declarations, op, type, operands, count);
}

/* Most types may be declared only once. */
static uint32_t find_type(struct rewriter *w, SpvOp op, const uint32_t *operands, size_t count)
{
    EACH_INSTRUCTION (type, w->spirv)
        if (type->op == op && type->count == count &&
            (count == 0 || memcmp(type->operands, operands, count * sizeof *operands) == 0))
            return type->result;
    return declare(w, op, 0, operands, count);
}

static void declare_variables(struct rewriter *w, const struct binding *binding)
{
    bool has_storage_class = w->spirv->header[SPIRV_VERSION_WORD] >= SPIRV_VERSION(3);
    uint32_t storage = has_storage_class ? SpvStorageClassStorageBuffer : SpvStorageClassUniform;
    w->bool_type = find_type(w, SpvOpTypeBool, NULL, 0);
    w->uint_type = find_type(w, SpvOpTypeInt, WORDS(32, 0));
    for (uint32_t i = 0; i < COUNT_OF(w->numbers); i++)
        w->numbers[i] = declare(w, SpvOpConstant, w->uint_type, WORDS(i));
    w->word_pointer = declare(w, SpvOpTypePointer, 0, WORDS(storage, w->uint_type));
    uint32_t block = declare(w, SpvOpTypeStruct, 0, WORDS(w->uint_type, w->uint_type));
    uint32_t pointer = declare(w, SpvOpTypePointer, 0, WORDS(storage, block));
    spirv_put(&w->declarations, SpvOpVariable, pointer, w->status, WORDS(storage));
    pointer = declare(w, SpvOpTypePointer, 0, WORDS(SpvStorageClassPrivate, w->bool_type));
    spirv_put(&w->declarations, SpvOpVariable, pointer, w->never, WORDS(SpvStorageClassPrivate));

    struct text *to = &w->decorations;
    spirv_put(to, SpvOpDecorate, 0, 0,
              WORDS(block, has_storage_class ? SpvDecorationBlock : SpvDecorationBufferBlock));
    for (uint32_t i = 0; i < STATUS_WORDS; i++)
        spirv_put(to, SpvOpMemberDecorate, 0, 0, WORDS(block, i, SpvDecorationOffset, 4 * i));
    spirv_put(to, SpvOpDecorate, 0, 0,
              WORDS(w->status, SpvDecorationDescriptorSet, binding->group));
    spirv_put(to, SpvOpDecorate, 0, 0, WORDS(w->status, SpvDecorationBinding, binding->index));
}

/* These two write to the added functions. */
static uint32_t compute(struct rewriter *w, SpvOp op, uint32_t type, const uint32_t *operands,
                        size_t count)
{
    return add_value(w, &w->added_functions, op, type, operands, count);
}

static void act(struct rewriter *w, SpvOp op, const uint32_t *operands, size_t count)
{
    spirv_put(&w->added_functions, op, 0, 0, operands, count);
}

static void begin_block(struct rewriter *w, uint32_t label)
{
    spirv_put(&w->added_functions, SpvOpLabel, 0, label, NULL, 0);
}

/* Begins a block that runs if the condition holds. Gives the label of the one that follows it. */
static uint32_t begin_if(struct rewriter *w, uint32_t condition)
{
    uint32_t then = w->next_id++, after = w->next_id++;
    act(w, SpvOpSelectionMerge, WORDS(after, SpvSelectionControlMaskNone));
    act(w, SpvOpBranchConditional, WORDS(condition, then, after));
    begin_block(w, then);
    return after;
}

/* T opaque(T value) { if (never) return T(0); return value; } */
static uint32_t opaque_function(struct rewriter *w, uint32_t type)
{
    if (w->opaque_functions[type])
        return w->opaque_functions[type];
    uint32_t signature = find_type(w, SpvOpTypeFunction, WORDS(type, type));
    uint32_t zero = declare(w, SpvOpConstantNull, type, NULL, 0);
    uint32_t function =
        compute(w, SpvOpFunction, type, WORDS(SpvFunctionControlMaskNone, signature));
    uint32_t value = compute(w, SpvOpFunctionParameter, type, NULL, 0);
    begin_block(w, w->next_id++);
    uint32_t after = begin_if(w, compute(w, SpvOpLoad, w->bool_type, WORDS(w->never)));
    act(w, SpvOpReturnValue, WORDS(zero));
    begin_block(w, after);
    act(w, SpvOpReturnValue, WORDS(value));
    act(w, SpvOpFunctionEnd, NULL, 0);
    return w->opaque_functions[type] = function;
}

/* Counts up to `end`, from 0, and gives how far it came. */
static uint32_t put_counting_loop(struct rewriter *w, uint32_t before, uint32_t end)
{
    uint32_t header = w->next_id++, body = w->next_id++, again = w->next_id++;
    uint32_t after = w->next_id++, next = w->next_id++;
    act(w, SpvOpBranch, WORDS(header));
    begin_block(w, header);
    uint32_t count = compute(w, SpvOpPhi, w->uint_type, WORDS(w->numbers[0], before, next, again));
    act(w, SpvOpLoopMerge, WORDS(after, again, SpvLoopControlDontUnrollMask));
    act(w, SpvOpBranch, WORDS(body));
    begin_block(w, body);
    spirv_put(&w->added_functions, SpvOpIAdd, w->uint_type, next, WORDS(count, w->numbers[1]));
    uint32_t more = compute(w, SpvOpULessThan, w->bool_type, WORDS(next, end));
    act(w, SpvOpBranchConditional, WORDS(more, again, after));
    begin_block(w, again);
    act(w, SpvOpBranch, WORDS(header));
    begin_block(w, after);
    return next;
}

static uint32_t status_word(struct rewriter *w, uint32_t word)
{
    return compute(w, SpvOpAccessChain, w->word_pointer, WORDS(w->status, w->numbers[word]));
}

/* The new main takes the id of the user's entry point, and so inherits its execution modes. */
static void put_main(struct rewriter *w, const struct instruction *old)
{
    spirv_put(&w->added_functions, SpvOpFunction, old->type, old->result,
              WORDS(SpvFunctionControlMaskNone, old->operands[1]));
    uint32_t first = w->next_id++;
    begin_block(w, first);
    uint32_t zero = compute(w, SpvOpLoad, w->uint_type, WORDS(status_word(w, STATUS_COUNT)));
    uint32_t never = compute(w, SpvOpINotEqual, w->bool_type, WORDS(zero, w->numbers[0]));
    act(w, SpvOpStore, WORDS(w->never, never));
    compute(w, SpvOpFunctionCall, old->type, WORDS(w->user_main));

    uint32_t wanted = declare(w, SpvOpConstant, w->uint_type, WORDS(CHECK_ITERATIONS));
    uint32_t end = compute(w, SpvOpIAdd, w->uint_type, WORDS(zero, wanted));
    uint32_t count = put_counting_loop(w, first, end);
    uint32_t after = begin_if(w, compute(w, SpvOpINotEqual, w->bool_type, WORDS(count, wanted)));
    act(w, SpvOpStore, WORDS(status_word(w, STATUS_RAISED), w->numbers[1]));
    act(w, SpvOpBranch, WORDS(after));
    begin_block(w, after);
    act(w, SpvOpReturn, NULL, 0);
    act(w, SpvOpFunctionEnd, NULL, 0);
}

/* The driver inlines no number narrower than 32 bits, and a module may lack the capability to pass
 * one to a function. */
static bool may_be_inlined(const struct spirv *spirv, uint32_t pointer)
{
    SpvStorageClass storage = spirv_storage(spirv, pointer);
    const struct instruction *type = spirv_pointee(spirv, pointer);
    while (type->op == SpvOpTypeMatrix || type->op == SpvOpTypeVector)
        type = spirv_definition(spirv, type->operands[0]);
    bool narrow =
        (type->op == SpvOpTypeInt || type->op == SpvOpTypeFloat) && type->operands[0] < 32;
    return (storage == SpvStorageClassUniform || storage == SpvStorageClassPushConstant) && !narrow;
}

static void put_opaque_load(struct rewriter *w, uint32_t result, const uint32_t *operands,
                            size_t count)
{
    uint32_t type = spirv_pointee(w->spirv, operands[0])->result;
    uint32_t loaded = add_value(w, &w->functions, SpvOpLoad, type, operands, count);
    uint32_t function = opaque_function(w, type);
    spirv_put(&w->functions, SpvOpFunctionCall, type, result, WORDS(function, loaded));
}

static void put_code(struct rewriter *w, const struct instruction *code)
{
    const uint32_t *operands = code->operands;
    if (code->op == SpvOpLoad && may_be_inlined(w->spirv, operands[0])) {
        put_opaque_load(w, code->result, operands, code->count);
    } else if (code->op == SpvOpCopyMemory && may_be_inlined(w->spirv, operands[1])) {
        uint32_t value = w->next_id++;
        put_opaque_load(w, value, &operands[1], 1);
        spirv_put(&w->functions, SpvOpStore, 0, 0, WORDS(operands[0], value));
    } else if (code->op == SpvOpFunction && code->result == w->spirv->entry->operands[1]) {
        spirv_put(&w->functions, code->op, code->type, w->user_main, operands, code->count);
        put_main(w, code);
    } else {
        spirv_put(&w->functions, code->op, code->type, code->result, operands, code->count);
    }
}

/* From SPIR-V 1.4, an entry point lists every global variable that it uses. */
static void put_entry_point(struct rewriter *w, const struct instruction *entry)
{
    uint32_t *operands = ARENA_NEW(w->spirv->arena, uint32_t, entry->count + 2);
    size_t count = entry->count;
    memcpy(operands, entry->operands, count * sizeof *operands);
    if (w->spirv->header[SPIRV_VERSION_WORD] >= SPIRV_VERSION(4)) {
        operands[count++] = w->status;
        operands[count++] = w->never;
    }
    spirv_put(&w->head, entry->op, 0, 0, operands, count);
}

static struct blob rewrite(const struct spirv *spirv, const struct binding *binding)
{
    uint32_t bound = spirv->header[SPIRV_BOUND_WORD];
    struct rewriter w = {.spirv = spirv,
                         .opaque_functions = ARENA_NEW(spirv->arena, uint32_t, bound),
                         .user_main = bound,
                         .status = bound + 1,
                         .never = bound + 2,
                         .next_id = bound + 3};
    struct text *section = &w.head;
    EACH_INSTRUCTION (next, spirv) {
        /* The first declaration is a type, and only imports have a result before it. */
        if (section == &w.head && next->result && next->op != SpvOpExtInstImport)
            section = &w.declarations;
        if (section == &w.declarations && next->op == SpvOpFunction) {
            declare_variables(&w, binding);
            section = &w.functions;
        }
        if (section == &w.functions)
            put_code(&w, next);
        else if (next == spirv->entry)
            put_entry_point(&w, next);
        else
            spirv_put(section, next->op, next->type, next->result, next->operands, next->count);
    }
    struct text sections[] = {w.head, w.decorations, w.declarations, w.functions,
                              w.added_functions};
    return spirv_join(spirv, w.next_id, sections, COUNT_OF(sections));
}

static const struct binding *add_binding(struct arena *arena, struct interface *interface)
{
    static const struct data_type word = {.kind = DATA_SCALAR, .size = 4, .dtype = DTYPE_U32};
    size_t count = interface->binding_count++;
    struct binding *bindings = ARENA_NEW(arena, struct binding, count + 1);
    for (size_t i = 0; i < count; i++)
        bindings[i] = interface->bindings[i];
    bindings[count] = (struct binding){.name = "the loop check",
                                       .group = count ? bindings[count - 1].group : 0,
                                       .index = count ? bindings[count - 1].index + 1 : 0,
                                       .reads = true,
                                       .writes = true,
                                       .type = &word};
    interface->bindings = bindings;
    return &bindings[count];
}

enum status loop_check_add(const struct target *target, struct module *module, struct error *err)
{
    const struct binding *binding = add_binding(&module->arena, &module->interface);
    struct error limit;
    if (target_check(target, &module->interface, &limit) != STATUS_OK)
        return error_set(err, STATUS_UNSUPPORTED,
                         "this driver needs one more storage binding, after the kernel's last, to "
                         "check its loops; with that, %s",
                         limit.detail);
    struct spirv spirv = {.arena = &module->arena, .target = target};
    struct interface unused;
    TRY(spirv_read(&spirv, module->spirv.bytes, module->spirv.size, err));
    TRY(spirv_choose_entry(&spirv, NULL, &unused, err));
    module->spirv = rewrite(&spirv, binding);
    module->checks_loops = true;
    return spirv_validate(target, module->spirv, err);
}
