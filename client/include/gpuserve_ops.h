/* The part of libgpuserve that writes jobs, so that a program needs no JSON. Include <gpuserve.h>,
 * whose rules hold here too.
 *
 *     gpuserve_ops *ops = gpuserve_ops_open();
 *     GPUSERVE_ADD(ops, matmul, .a.name = "x", .b.name = "w", .out = "_h");
 *     GPUSERVE_ADD(ops, map, .expr = "gelu(_h + 0.5)", .out = "y");
 *     status = gpuserve_ops_submit(client, ops, NULL, 0, &job);
 *     gpuserve_ops_close(ops);
 *
 * Writing makes no request and returns no status. Its first failure, even the NULL of a failed
 * open, is kept and reported by the submission. The daemon checks names and shapes.
 */
#ifndef GPUSERVE_OPS_H
#define GPUSERVE_OPS_H

#ifndef GPUSERVE_H
#error "include <gpuserve.h>"
#endif

/* ---- The values of fields. A zeroed one is not given. These structs never grow. ---- */

/* Data that travels inside the job. For much of it, upload a buffer. */
typedef struct gpuserve_array {
    gpuserve_dtype dtype;
    size_t rank;
    const uint64_t *shape;
    const void *data; /* Row-major and little-endian. */
} gpuserve_array;

/* Set one member. A number takes its dtype from the operand beside it. */
typedef struct gpuserve_operand {
    const char *name; /* Of a buffer, or of a temporary if it starts with _. */
    const double *real;
    const int64_t *integer;
    const gpuserve_array *array;
} gpuserve_operand;

/* Set one member. */
typedef struct gpuserve_number {
    const double *real;
    const int64_t *integer;
} gpuserve_number;

/* What a name in an expression stands for. */
typedef struct gpuserve_input {
    const char *key;
    gpuserve_operand operand;
} gpuserve_input;

/* As Python's start:stop:step. NULL is an open end, and a step of 0 stands for 1. */
typedef struct gpuserve_slice {
    const int64_t *start, *stop;
    int64_t step;
} gpuserve_slice;

typedef struct gpuserve_integers {
    size_t count;
    const int64_t *items;
} gpuserve_integers;

typedef struct gpuserve_operands {
    size_t count;
    const gpuserve_operand *items;
} gpuserve_operands;

typedef struct gpuserve_inputs {
    size_t count;
    const gpuserve_input *items;
} gpuserve_inputs;

typedef struct gpuserve_slices {
    size_t count;
    const gpuserve_slice *items;
} gpuserve_slices;

typedef struct gpuserve_fields {
    size_t count;
    const struct gpuserve_field *items;
} gpuserve_fields;

/* A member of a kernel's block. Set `value` to a number or an array, or `fields` for a struct. */
typedef struct gpuserve_field {
    const char *key;
    gpuserve_operand value;
    gpuserve_fields fields;
} gpuserve_field;

/* What a kernel's variable is bound to. Set one of `operand`, `fields` and `out`. */
typedef struct gpuserve_binding {
    const char *key; /* The variable. If no binding has one, they go by their order. */
    gpuserve_operand operand;
    gpuserve_fields fields; /* Of a uniform block. */
    const char *out;        /* Names a new value of zeros, with this dtype and shape. */
    gpuserve_dtype dtype;
    gpuserve_integers shape;
} gpuserve_binding;

typedef struct gpuserve_bindings {
    size_t count;
    const gpuserve_binding *items;
} gpuserve_bindings;

/* Initialisers, for C only: `.eps = GPUSERVE_REAL(1e-6)`, `.shape = GPUSERVE_INTEGERS(2, -1)`,
 * `.xs = GPUSERVE_LIST(gpuserve_operand, {.name = "a"}, {.name = "b"})`. */
/* clang-format off */
#define GPUSERVE_REAL(x) {.real = &(const double){x}}
#define GPUSERVE_INTEGER(x) {.integer = &(const int64_t){x}}
#define GPUSERVE_LIST(type, ...) \
    {sizeof((const type[]){__VA_ARGS__}) / sizeof(type), (const type[]){__VA_ARGS__}}
#define GPUSERVE_INTEGERS(...) GPUSERVE_LIST(int64_t, __VA_ARGS__)
/* clang-format on */

/* An operand can also be JSON text, which is sent as it is, so that bare numbers keep every digit:
 * `.x = GPUSERVE_JSON("[[1, 2], [3, 4]]")`. It is a gpuserve_array whose data is the text, and
 * whose rank is GPUSERVE_RANK_OF_JSON. As the value of a lone gpuserve_field with no key, the text
 * stands for the whole block. */
#define GPUSERVE_RANK_OF_JSON SIZE_MAX
/* clang-format off */
#define GPUSERVE_JSON(text) \
    {.array = &(const gpuserve_array){.rank = GPUSERVE_RANK_OF_JSON, .data = (text)}}
/* clang-format on */

/* ---- Ops ---- */

/* The ops of one job, in order. It belongs to no client, and can be submitted many times. */
typedef struct gpuserve_ops gpuserve_ops;

GPUSERVE_API gpuserve_ops *gpuserve_ops_open(void);
GPUSERVE_API void gpuserve_ops_close(gpuserve_ops *ops);

/* For C only: calls gpuserve_add_NAME with a gpuserve_NAME_op that has these fields. */
#define GPUSERVE_ADD(ops, name, ...)                                                               \
    gpuserve_add_##name(                                                                           \
        ops, &(gpuserve_##name##_op){.struct_size = sizeof(gpuserve_##name##_op), __VA_ARGS__})

/* Each struct has the fields that its op has in the HTTP API. `out` names the result; a last op
 * without one returns it as the output "result". */

typedef struct gpuserve_matmul_op {
    size_t struct_size;
    gpuserve_operand a, b, alpha, beta, c;
    bool transpose_a, transpose_b;
    gpuserve_dtype dtype;
    const char *precision; /* "auto", "strict" or "fast". */
    const char *kernel;
    const char *out;
    bool repack;
} gpuserve_matmul_op;
GPUSERVE_API void gpuserve_add_matmul(gpuserve_ops *ops, const gpuserve_matmul_op *op);

typedef struct gpuserve_map_op {
    size_t struct_size;
    const char *expr;
    gpuserve_inputs inputs;
    gpuserve_dtype dtype;
    const char *out;
} gpuserve_map_op;
GPUSERVE_API void gpuserve_add_map(gpuserve_ops *ops, const gpuserve_map_op *op);

typedef struct gpuserve_reduce_op {
    size_t struct_size;
    const char *fn; /* Such as "sum" or "argmax". */
    gpuserve_operand x;
    const char *expr, *kernel;
    gpuserve_inputs inputs;
    gpuserve_integers axis;
    bool keepdims;
    int64_t ddof;
    const char *indices; /* Names a second result. */
    gpuserve_dtype dtype;
    const char *out;
    int64_t workgroup;
} gpuserve_reduce_op;
GPUSERVE_API void gpuserve_add_reduce(gpuserve_ops *ops, const gpuserve_reduce_op *op);

typedef struct gpuserve_softmax_op {
    size_t struct_size;
    gpuserve_operand x;
    gpuserve_integers axis;
    const char *kernel;
    const char *out;
} gpuserve_softmax_op;
GPUSERVE_API void gpuserve_add_softmax(gpuserve_ops *ops, const gpuserve_softmax_op *op);

typedef struct gpuserve_layer_norm_op {
    size_t struct_size;
    gpuserve_operand x, weight, bias;
    gpuserve_number eps;
    const char *kernel;
    const char *out;
} gpuserve_layer_norm_op;
GPUSERVE_API void gpuserve_add_layer_norm(gpuserve_ops *ops, const gpuserve_layer_norm_op *op);

typedef struct gpuserve_rms_norm_op {
    size_t struct_size;
    gpuserve_operand x, weight, bias;
    gpuserve_number eps;
    const char *kernel;
    const char *out;
} gpuserve_rms_norm_op;
GPUSERVE_API void gpuserve_add_rms_norm(gpuserve_ops *ops, const gpuserve_rms_norm_op *op);

typedef struct gpuserve_top_k_op {
    size_t struct_size;
    gpuserve_operand x;
    int64_t k;
    const bool *largest; /* NULL: true. */
    const char *indices; /* Names a second result. */
    const char *out;
} gpuserve_top_k_op;
GPUSERVE_API void gpuserve_add_top_k(gpuserve_ops *ops, const gpuserve_top_k_op *op);

typedef struct gpuserve_transpose_op {
    size_t struct_size;
    gpuserve_operand x;
    gpuserve_integers axes;
    const char *out;
} gpuserve_transpose_op;
GPUSERVE_API void gpuserve_add_transpose(gpuserve_ops *ops, const gpuserve_transpose_op *op);

typedef struct gpuserve_reshape_op {
    size_t struct_size;
    gpuserve_operand x;
    gpuserve_integers shape;
    const char *out;
} gpuserve_reshape_op;
GPUSERVE_API void gpuserve_add_reshape(gpuserve_ops *ops, const gpuserve_reshape_op *op);

typedef struct gpuserve_slice_op {
    size_t struct_size;
    gpuserve_operand x;
    gpuserve_slices slices;
    const char *out;
} gpuserve_slice_op;
GPUSERVE_API void gpuserve_add_slice(gpuserve_ops *ops, const gpuserve_slice_op *op);

typedef struct gpuserve_gather_op {
    size_t struct_size;
    gpuserve_operand x, index;
    gpuserve_integers axis;
    const char *out;
} gpuserve_gather_op;
GPUSERVE_API void gpuserve_add_gather(gpuserve_ops *ops, const gpuserve_gather_op *op);

typedef struct gpuserve_concat_op {
    size_t struct_size;
    gpuserve_operands xs;
    gpuserve_integers axis;
    const char *out;
} gpuserve_concat_op;
GPUSERVE_API void gpuserve_add_concat(gpuserve_ops *ops, const gpuserve_concat_op *op);

typedef struct gpuserve_copy_op {
    size_t struct_size;
    gpuserve_operand x;
    gpuserve_integers offset;
    const char *out;
} gpuserve_copy_op;
GPUSERVE_API void gpuserve_add_copy(gpuserve_ops *ops, const gpuserve_copy_op *op);

typedef struct gpuserve_scatter_add_op {
    size_t struct_size;
    gpuserve_operand x, index, updates;
    gpuserve_integers axis;
    const char *out;
} gpuserve_scatter_add_op;
GPUSERVE_API void gpuserve_add_scatter_add(gpuserve_ops *ops, const gpuserve_scatter_add_op *op);

typedef struct gpuserve_fill_op {
    size_t struct_size;
    gpuserve_integers shape;
    gpuserve_operand value;
    gpuserve_dtype dtype;
    const char *out;
} gpuserve_fill_op;
GPUSERVE_API void gpuserve_add_fill(gpuserve_ops *ops, const gpuserve_fill_op *op);

typedef struct gpuserve_arange_op {
    size_t struct_size;
    gpuserve_number start, stop, step;
    gpuserve_dtype dtype;
    const char *out;
} gpuserve_arange_op;
GPUSERVE_API void gpuserve_add_arange(gpuserve_ops *ops, const gpuserve_arange_op *op);

typedef struct gpuserve_random_op {
    size_t struct_size;
    gpuserve_integers shape;
    const char *dist; /* "uniform" or "normal". */
    gpuserve_number seed;
    gpuserve_dtype dtype;
    const char *out;
} gpuserve_random_op;
GPUSERVE_API void gpuserve_add_random(gpuserve_ops *ops, const gpuserve_random_op *op);

typedef struct gpuserve_repeat_op {
    size_t struct_size;
    const gpuserve_ops *ops;
    int64_t max;
    const char *until;
    const char *out;
} gpuserve_repeat_op;
GPUSERVE_API void gpuserve_add_repeat(gpuserve_ops *ops, const gpuserve_repeat_op *op);

typedef struct gpuserve_free_op {
    size_t struct_size;
    gpuserve_operand x;
    const char *out;
} gpuserve_free_op;
GPUSERVE_API void gpuserve_add_free(gpuserve_ops *ops, const gpuserve_free_op *op);

typedef struct gpuserve_run_op {
    size_t struct_size;
    const char *kernel, *source, *language, *entry;
    gpuserve_bindings bindings;
    gpuserve_fields push, constants;
    gpuserve_integers threads, groups;
    const char *out;
} gpuserve_run_op;
GPUSERVE_API void gpuserve_add_run(gpuserve_ops *ops, const gpuserve_run_op *op);

/* It must be alone in its job. The report is in gpuserve_job_json. */
typedef struct gpuserve_bench_op {
    size_t struct_size;
    const char *suite, *variant, *precision;
    gpuserve_dtype dtype;
    bool quick;
    uint64_t size, m, k, n, iters, connections, batch;
    double max_secs;
    const char *kernel, *order;
    const char *job; /* As JSON. */
    uint64_t workgroup, steps;
    bool first;
} gpuserve_bench_op;
GPUSERVE_API void gpuserve_add_bench(gpuserve_ops *ops, const gpuserve_bench_op *op);

/* ---- Submitting ---- */

typedef struct gpuserve_job_params {
    size_t struct_size;
    const char *label;
    int32_t priority;    /* Higher goes first. */
    bool unfused;        /* Gives each op kernels of its own. */
    uint64_t timeout_ms; /* From acceptance; the job then fails. 0: none. */
    uint64_t ttl_ms;     /* For the buffers that the job creates. 0: none. */
    size_t return_count;
    const char *const *returns; /* Names to send back, for gpuserve_job_output. */
    const char *intermediates;  /* "rounded", "unrounded" or "f64". NULL: "rounded". */
    const char *encoding;       /* Of outputs in gpuserve_job_json: "json", or NULL for "base64". */
} gpuserve_job_params;

/* As gpuserve_job_submit. params may be NULL. */
GPUSERVE_API GPUSERVE_MUST_USE gpuserve_status
gpuserve_ops_submit(gpuserve_client *client, const gpuserve_ops *ops,
                    const gpuserve_job_params *params, uint32_t wait_ms, gpuserve_job **out);

/* Jobs that go in one request, and are accepted or refused together. Each may read what the earlier
 * ones write. It belongs to no client, and can be submitted many times. */
typedef struct gpuserve_batch gpuserve_batch;

GPUSERVE_API gpuserve_batch *gpuserve_batch_open(void);
GPUSERVE_API void gpuserve_batch_close(gpuserve_batch *batch);

/* Adds a job. params may be NULL. */
GPUSERVE_API void gpuserve_batch_add(gpuserve_batch *batch, const gpuserve_ops *ops,
                                     const gpuserve_job_params *params);
/* Adds a job that is written as a JSON object, or each of an array of them. */
GPUSERVE_API void gpuserve_batch_add_json(gpuserve_batch *batch, const char *json);

/* How many jobs it has. */
GPUSERVE_API size_t gpuserve_batch_size(const gpuserve_batch *batch);

/* Sets an idempotency key: 1 to 255 printable ASCII characters, with no space. Submitting the same
 * jobs with it again, from any process, runs nothing and gives the first submission's jobs. */
GPUSERVE_API void gpuserve_batch_set_key(gpuserve_batch *batch, const char *key);

/* As gpuserve_job_submit, with a handle for each job in `out`, which has room for them all. After a
 * refusal, gpuserve_client_error_pointer starts with the index of the job at fault. */
GPUSERVE_API GPUSERVE_MUST_USE gpuserve_status gpuserve_batch_submit(gpuserve_client *client,
                                                                     const gpuserve_batch *batch,
                                                                     uint32_t wait_ms,
                                                                     gpuserve_job **out);

/* Runs nothing. *plans is a JSON array of each job's kernels and memory, borrowed until the next
 * call on the client. */
GPUSERVE_API GPUSERVE_MUST_USE gpuserve_status gpuserve_batch_explain(gpuserve_client *client,
                                                                      const gpuserve_batch *batch,
                                                                      const char **plans);

#endif
