/* What proto/tables/ops.def says about ops, for code that does not know them by name. */
#include "plan/ir/op.h"

#include "proto/text/name.h"

#define WORDS(type, noun, rows)                                                                    \
    const char *const type##_names[] = {rows};                                                     \
    enum status type##_parse(const char *word, type##_field *out, struct error *err)               \
    {                                                                                              \
        size_t index = 0;                                                                          \
        TRY(name_choose(noun, word, type##_names, COUNT_OF(type##_names), &index, err));           \
        *out = (type##_field)index;                                                                \
        return STATUS_OK;                                                                          \
    }
#define WORD(CONSTANT, text) text,
#include "proto/tables/ops.def"

struct op_results op_results(const struct op *op)
{
    enum { OUT_NONE, OUT_OPTIONAL, OUT_REQUIRED };
    const char *out = op->out ? op->out : "_";
    struct op_results results = {0};
#define OP(KIND, name, description, rows)                                                          \
    if (op->kind == OP_##KIND) {                                                                   \
        const struct name##_op *own __attribute__((unused)) = &op->name;                           \
        rows                                                                                       \
    }
#define FIELD(key, type)
#define SECOND_OUT(key, description) results.second = own->key, results.second_field = #key;
#define OUT(use) results.first = OUT_##use ? out : NULL;
#include "proto/tables/ops.def"
    return results;
}
