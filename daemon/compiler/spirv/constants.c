/* Evaluates the integer and logical operations that size arrays and workgroups. The results replace
 * the operations, so the driver cannot compute a size other than the one that we checked. */
#include "compiler/spirv/constants.h"

enum dtype constant_dtype(const struct instruction *type)
{
    if (type->op == SpvOpTypeBool)
        return DTYPE_BOOL;
    if (type->op != SpvOpTypeInt && type->op != SpvOpTypeFloat)
        return DTYPE_NONE;
    enum dtype_kind kind = type->op == SpvOpTypeFloat ? DTYPE_KIND_FLOAT
                           : type->operands[1]        ? DTYPE_KIND_SIGNED
                                                      : DTYPE_KIND_UNSIGNED;
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++)
        if (dtype != DTYPE_BF16 && dtype_kind(dtype) == kind &&
            dtype_size(dtype) * 8 == type->operands[0])
            return dtype;
    return DTYPE_NONE;
}

/* How many of a uint64_t's bits a scalar leaves empty. */
static unsigned spare_bits(const struct spirv *spirv, uint32_t id)
{
    return 64 - 8 * (unsigned)dtype_size(constant_dtype(spirv_type_of(spirv, id)));
}

void constant_set(struct spirv *spirv, uint32_t id, uint64_t bits)
{
    enum dtype dtype = constant_dtype(spirv_type_of(spirv, id));
    if (dtype == DTYPE_NONE)
        return;
    spirv->ids[id].known = true;
    spirv->ids[id].value =
        dtype == DTYPE_BOOL ? bits != 0 : bits & UINT64_MAX >> spare_bits(spirv, id);
}

static int64_t as_signed(const struct spirv *spirv, uint32_t id)
{
    unsigned spare = spare_bits(spirv, id);
    return (int64_t)(spirv->ids[id].value << spare) >> spare;
}

uint64_t constant_extended(const struct spirv *spirv, uint32_t id)
{
    bool has_sign = dtype_kind(constant_dtype(spirv_type_of(spirv, id))) == DTYPE_KIND_SIGNED;
    return has_sign ? (uint64_t)as_signed(spirv, id) : spirv->ids[id].value;
}

uint32_t constant_part(const struct spirv *spirv, uint32_t composite, uint32_t index)
{
    const struct instruction *whole = spirv_definition(spirv, composite);
    bool listed =
        whole && (whole->op == SpvOpConstantComposite || whole->op == SpvOpSpecConstantComposite);
    return listed && index < whole->count ? whole->operands[index] : 0;
}

/* What SPIR-V leaves undefined gives 0. */
static uint64_t divide_signed(SpvOp op, int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return op == SpvOpSDiv && b ? -(uint64_t)a : 0;
    int64_t rest = a % b;
    if (op == SpvOpSMod && rest != 0 && (rest < 0) != (b < 0))
        rest += b;
    return (uint64_t)(op == SpvOpSDiv ? a / b : rest);
}

static bool apply(const struct spirv *spirv, SpvOp op, const uint32_t ids[3], uint64_t *out)
{
    uint64_t a = spirv->ids[ids[0]].value, b = spirv->ids[ids[1]].value;
    int64_t signed_a = as_signed(spirv, ids[0]), signed_b = as_signed(spirv, ids[1]);
    const struct {
        SpvOp op;
        uint64_t value;
    } results[] = {
        {SpvOpUConvert, a},
        {SpvOpSConvert, (uint64_t)signed_a},
        {SpvOpSNegate, -a},
        {SpvOpNot, ~a},
        {SpvOpIAdd, a + b},
        {SpvOpISub, a - b},
        {SpvOpIMul, a * b},
        {SpvOpUDiv, b ? a / b : 0},
        {SpvOpUMod, b ? a % b : 0},
        {SpvOpSDiv, divide_signed(SpvOpSDiv, signed_a, signed_b)},
        {SpvOpSRem, divide_signed(SpvOpSRem, signed_a, signed_b)},
        {SpvOpSMod, divide_signed(SpvOpSMod, signed_a, signed_b)},
        {SpvOpShiftLeftLogical, a << b % 64},
        {SpvOpShiftRightLogical, a >> b % 64},
        {SpvOpShiftRightArithmetic, (uint64_t)(signed_a >> b % 64)},
        {SpvOpBitwiseOr, a | b},
        {SpvOpBitwiseXor, a ^ b},
        {SpvOpBitwiseAnd, a & b},
        {SpvOpLogicalOr, a || b},
        {SpvOpLogicalAnd, a && b},
        {SpvOpLogicalNot, !a},
        {SpvOpLogicalEqual, a == b},
        {SpvOpLogicalNotEqual, a != b},
        {SpvOpIEqual, a == b},
        {SpvOpINotEqual, a != b},
        {SpvOpULessThan, a < b},
        {SpvOpUGreaterThan, a > b},
        {SpvOpULessThanEqual, a <= b},
        {SpvOpUGreaterThanEqual, a >= b},
        {SpvOpSLessThan, signed_a < signed_b},
        {SpvOpSGreaterThan, signed_a > signed_b},
        {SpvOpSLessThanEqual, signed_a <= signed_b},
        {SpvOpSGreaterThanEqual, signed_a >= signed_b},
        {SpvOpSelect, a ? b : spirv->ids[ids[2]].value},
    };
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i].op == op) {
            *out = results[i].value;
            return true;
        }
    }
    return false;
}

static void evaluate_extract(struct spirv *spirv, const struct instruction *extract)
{
    uint32_t id = extract->operands[1];
    for (uint32_t i = 2; i < extract->count; i++)
        id = constant_part(spirv, id, extract->operands[i]);
    if (spirv->ids[id].known)
        constant_set(spirv, extract->result, spirv->ids[id].value);
}

static void evaluate_operation(struct spirv *spirv, const struct instruction *operation)
{
    if (operation->id_count == 0)
        return;
    uint32_t ids[3];
    for (uint32_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = operation->ids[i < operation->id_count ? i : 0];
        if (!spirv->ids[ids[i]].known)
            return;
    }
    uint64_t value;
    if (apply(spirv, (SpvOp)operation->operands[0], ids, &value))
        constant_set(spirv, operation->result, value);
}

void constant_evaluate(struct spirv *spirv, const struct instruction *instruction)
{
    const uint32_t *operands = instruction->operands;
    switch (instruction->op) {
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse:
    case SpvOpConstantNull:
        constant_set(spirv, instruction->result, 0);
        break;
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue:
        constant_set(spirv, instruction->result, 1);
        break;
    case SpvOpConstant:
    case SpvOpSpecConstant:
        constant_set(spirv, instruction->result,
                     operands[0] | (instruction->count > 1 ? (uint64_t)operands[1] << 32 : 0));
        break;
    case SpvOpSpecConstantOp:
        if (operands[0] == SpvOpCompositeExtract)
            evaluate_extract(spirv, instruction);
        else
            evaluate_operation(spirv, instruction);
        break;
    default:
        break;
    }
}
