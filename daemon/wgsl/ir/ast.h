/* The syntax tree. The parser builds it, the checker annotates it and the emitter reads it. */
#pragma once

#include "wgsl/ir/value.h"

typedef ARRAY(struct ast_expr *) expr_list;
typedef ARRAY(struct stmt *) stmt_list;
typedef ARRAY(struct decl *) decl_list;

enum ast_expr_kind {
    EXPR_LITERAL,
    EXPR_NAME,
    EXPR_CALL,    /* Once checked, only of a user's function. */
    EXPR_BUILTIN, /* An operator; once checked, a built-in function too. */
    EXPR_AND,
    EXPR_OR,
    EXPR_ADDRESS,
    EXPR_DEREFERENCE,
    EXPR_INDEX,
    EXPR_MEMBER,
    /* Only the checker makes these. */
    EXPR_SWIZZLE,
    EXPR_CONSTRUCT,
};

/* When an expression's value is decided. Only a constant can be abstract. */
enum stage { STAGE_CONST, STAGE_OVERRIDE, STAGE_RUNTIME };

struct ast_expr {
    enum ast_expr_kind kind;
    uint32_t at;
    struct symbol *name; /* The identifier, the function, the operator or the member. */
    expr_list templates, operands;

    /* From the checker. */
    struct type *type; /* NULL for a call that gives nothing. */
    enum stage stage;
    bool effects; /* It matters when, and how often, it is evaluated. */
    /* Before STAGE_RUNTIME, one of these is set, unless an override was not given. The fault is
     * reported only if the entry point reaches it. */
    struct const_value *value;
    const struct fault *fault;
    struct type *reference; /* The type of its address, if it refers to memory. */
    struct decl *root;      /* The variable that holds that memory, or that a pointer leads into. */
    struct decl *decl;      /* NAME, CALL */
    const struct builtin *builtin;
    uint16_t picks[4]; /* MEMBER, SWIZZLE: the parts that it takes. */
};

enum stmt_kind {
    STMT_BLOCK,
    STMT_DECLARE,
    STMT_ASSIGN,
    STMT_PHONY,
    STMT_CALL,
    STMT_IF,
    STMT_SWITCH,
    STMT_CASE,
    STMT_LOOP, /* `for` and `while` too. */
    STMT_BREAK,
    STMT_CONTINUE,
    STMT_RETURN,
    STMT_DISCARD,
};

struct stmt {
    enum stmt_kind kind;
    uint32_t at;
    struct ast_expr *expr; /* The value or the condition, if there is one. */
    stmt_list children;    /* BLOCK, SWITCH */
    struct stmt *body;     /* IF, CASE, LOOP: a block. */
    struct stmt *other;    /* IF: what follows `else`. LOOP: the continuing block. Or NULL. */
    struct decl *decl; /* DECLARE. For a compound ASSIGN, the checker's pointer to the target. */

    struct ast_expr *target;  /* ASSIGN */
    struct symbol *operation; /* ASSIGN: the + of += and of ++, or NULL. */
    bool steps;               /* ASSIGN: it is ++ or --. */
    expr_list selectors;      /* CASE: NULL stands for `default`. */
    bool continued;           /* LOOP, from the checker: it has a `continue`. */
};

struct attribute {
    uint32_t at;
    const struct symbol *name;
    expr_list arguments;
};

typedef ARRAY(struct attribute) attribute_list;

enum decl_kind {
    DECL_CONST,
    DECL_OVERRIDE,
    DECL_LET,
    DECL_VAR,
    DECL_PARAMETER,
    DECL_FUNCTION,
    DECL_STRUCT,
    DECL_MEMBER,
    DECL_ALIAS,
    DECL_ASSERT,
};

enum progress { PROGRESS_NONE, PROGRESS_STARTED, PROGRESS_DONE };

struct decl {
    enum decl_kind kind;
    uint32_t at;
    struct symbol *name; /* NULL for an assertion. */
    attribute_list attributes;
    expr_list templates;           /* VAR */
    struct ast_expr *written_type; /* For a function, its result's. Or NULL. */
    struct ast_expr *initializer;
    decl_list parts; /* Parameters or members. */
    struct stmt *body;

    /* From the checker. */
    struct type *type;
    struct const_value *value; /* CONST, OVERRIDE: as in an expression. */
    const struct fault *fault; /* OVERRIDE */
    bool default_withheld;     /* OVERRIDE: its default is ignored. */
    uint32_t id;               /* OVERRIDE, if it has an @id. */
    struct type *reference;    /* VAR: the type of its address. */
    uint32_t group, binding;   /* VAR */
    const char *input;         /* PARAMETER, MEMBER: the GLSL for its @builtin. */
    unsigned scope;            /* 0 for the module's. */
    struct decl *shadowed;
    bool escapes; /* A local that is needed where GLSL would have it out of scope. */

    /* From the checker, at module scope. */
    enum progress checked, walked;
    const struct fault *unsupported; /* Reported only if the entry point reaches it. */
    expr_list uses;                  /* One mention of each global that it needs. */
    const struct decl *last_user;
    bool uses_storage_barrier;
    bool reached; /* By the entry point. */

    /* From the emitter. */
    const char *glsl;
    const struct place *place; /* What a pointer leads to. */
};

struct ast_module {
    decl_list decls;
    bool f16; /* It is enabled. */
};

struct ast_expr *wgsl_expr(struct context *cx, enum ast_expr_kind kind, uint32_t at,
                           struct ast_expr *first, struct ast_expr *second);
/* NULL if it has none by that name. */
const struct attribute *wgsl_attribute(const struct decl *decl, const char *name);
/* Whether it is an entry point, of any stage. */
bool wgsl_is_entry(const struct decl *decl);
/* Whether it is a uniform or storage variable. */
bool wgsl_is_buffer(const struct decl *decl);
