/* Parses attributes and directives, and checks their form. */
#include <string.h>

#include "wgsl/syntax/parse.h"

struct attribute_rule {
    const char *name;
    size_t least, most; /* Arguments. */
    unsigned sites;
};

static const struct attribute_rule rules[] = {
    {"align", 1, 1, ON_MEMBER},
    {"binding", 1, 1, ON_VARIABLE},
    {"blend_src", 1, 1, ON_MEMBER},
    {"builtin", 1, 2, ON_MEMBER | ON_SIGNATURE},
    {"compute", 0, 0, ON_FUNCTION},
    {"diagnostic", 2, 2, ON_FUNCTION | ON_STATEMENT},
    {"early_depth_test", 0, 1, ON_FUNCTION},
    {"fragment", 0, 0, ON_FUNCTION},
    {"group", 1, 1, ON_VARIABLE},
    {"id", 1, 1, ON_OVERRIDE},
    {"interpolate", 1, 2, ON_MEMBER | ON_SIGNATURE},
    {"invariant", 0, 0, ON_MEMBER | ON_SIGNATURE},
    {"location", 1, 1, ON_MEMBER | ON_SIGNATURE},
    {"must_use", 0, 0, ON_FUNCTION},
    {"size", 1, 1, ON_MEMBER},
    {"subgroup_size", 1, 1, ON_FUNCTION},
    {"vertex", 0, 0, ON_FUNCTION},
    {"workgroup_size", 1, 3, ON_FUNCTION},
};

/* Those for render stages are here so that a file that also holds such a stage is taken. */
static const char enable_extensions[] =
    "f16 subgroups subgroup_size_control clip_distances dual_source_blending primitive_index";
/* Dawn's names for what is always on here. */
static const char needless_extensions[] =
    "subgroups_f16 chromium_disable_uniformity_analysis chromium_experimental_dp4a "
    "chromium_experimental_full_ptr_parameters chromium_experimental_immediate "
    "chromium_experimental_push_constant chromium_experimental_subgroups";
static const char language_extensions[] =
    "packed_4x8_integer_dot_product unrestricted_pointer_parameters pointer_composite_access "
    "uniform_buffer_standard_layout subgroup_id subgroup_uniformity linear_indexing "
    "immediate_address_space readonly_and_readwrite_storage_textures texture_and_sampler_let "
    "texture_formats_tier1 fragment_depth";

static const struct attribute_rule *rule_of(const struct wgsl_parser *p, const struct attribute *a)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcmp(rules[i].name, a->name->text) == 0)
            return &rules[i];
    FAIL(p->cx, a->at, "there is no attribute @%s", a->name->text);
}

/* Parses a diagnostic filter and discards it, since we have no warnings to turn on or off. */
static void parse_diagnostic(struct wgsl_parser *p)
{
    wgsl_expect(p, "(");
    if (p->next->kind != TOKEN_WORD || !wgsl_listed("error warning info off", p->next->name->text))
        wgsl_expected(p, "error, warning, info or off");
    p->next++;
    wgsl_expect(p, ",");
    wgsl_parse_word(p);
    if (wgsl_accept(p, "."))
        wgsl_parse_word(p);
    wgsl_accept(p, ",");
    wgsl_expect(p, ")");
}

static void parse_attribute_arguments(struct wgsl_parser *p, struct attribute *a)
{
    const struct attribute_rule *rule = rule_of(p, a);
    if (wgsl_sees(p, "("))
        a->arguments = wgsl_parse_arguments(p);
    size_t count = a->arguments.count;
    if (count < rule->least || count > rule->most)
        FAIL(p->cx, a->at, "@%s takes %s %zu argument(s), not %zu", rule->name,
             count < rule->least ? "at least" : "at most",
             count < rule->least ? rule->least : rule->most, count);
}

attribute_list wgsl_parse_attributes(struct wgsl_parser *p)
{
    attribute_list list = {0};
    while (wgsl_accept(p, "@")) {
        struct attribute a = {.at = p->next[-1].at};
        a.name = wgsl_parse_word(p);
        bool diagnostic = strcmp(a.name->text, "diagnostic") == 0;
        if (diagnostic)
            parse_diagnostic(p);
        else
            parse_attribute_arguments(p, &a);

        bool repeated = wgsl_attribute(&(struct decl){.attributes = list}, a.name->text);
        if (repeated && !diagnostic)
            FAIL(p->cx, a.at, "@%s is given twice", a.name->text);
        if (!repeated)
            APPEND(p->cx, &list, a);
    }
    return list;
}

void wgsl_check_site(const struct wgsl_parser *p, attribute_list attributes, enum site site)
{
    for (size_t i = 0; i < attributes.count; i++) {
        const struct attribute *a = &attributes.items[i];
        if (!(rule_of(p, a)->sites & site))
            FAIL(p->cx, a->at, "@%s does not apply here", a->name->text);
    }
}

attribute_list wgsl_parse_attributes_on(struct wgsl_parser *p, enum site site)
{
    attribute_list attributes = wgsl_parse_attributes(p);
    wgsl_check_site(p, attributes, site);
    return attributes;
}

static void parse_extensions(struct wgsl_parser *p, const char *known, struct ast_module *module)
{
    do {
        uint32_t at = p->next->at;
        const char *name = wgsl_parse_word(p)->text;
        if (!wgsl_listed(known, name) && !wgsl_listed(needless_extensions, name))
            FAIL_AS(p->cx, STATUS_UNSUPPORTED, at,
                    "the extension '%s' is not supported; these are: %s", name, known);
        module->f16 |= strcmp(name, "f16") == 0;
    } while (wgsl_list_goes_on(p, ";"));
}

void wgsl_parse_directives(struct wgsl_parser *p, struct ast_module *module)
{
    for (;;) {
        if (wgsl_accept(p, "enable")) {
            parse_extensions(p, enable_extensions, module);
        } else if (wgsl_accept(p, "requires")) {
            parse_extensions(p, language_extensions, module);
        } else if (wgsl_accept(p, "diagnostic")) {
            parse_diagnostic(p);
            wgsl_expect(p, ";");
        } else {
            return;
        }
    }
}
