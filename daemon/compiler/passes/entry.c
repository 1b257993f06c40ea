/* Chooses among a module's entry points. */
#include <string.h>

#include "base/system/alloc.h"
#include "compiler/passes/passes.h"

static enum status explain_choices(const char *name, const struct text *choices, struct error *err)
{
    if (choices->length == 0)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the module has no compute entry point, and other stages cannot run here");
    if (name)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "there is no compute entry point \"%.64s\"; choose from: %s", name,
                         alloc_checked_text(choices));
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "the module has several compute entry points; give one as the entry: %s",
                     alloc_checked_text(choices));
}

enum status spirv_choose_entry(struct spirv *spirv, const char *name, struct interface *out,
                               struct error *err)
{
    struct text choices = {0};
    size_t matches = 0;
    EACH_INSTRUCTION (entry, spirv) {
        if (entry->op != SpvOpEntryPoint || entry->operands[0] != SpvExecutionModelGLCompute)
            continue;
        const char *own_name = spirv_string(entry, 2);
        text_printf(&choices, "%s\"%.64s\"", choices.length ? ", " : "", own_name);
        if (!name || strcmp(name, own_name) == 0) {
            spirv->entry = entry;
            out->entry = own_name;
            matches++;
        }
    }
    enum status status = matches == 1 ? STATUS_OK : explain_choices(name, &choices, err);
    text_free(&choices);
    return status;
}
