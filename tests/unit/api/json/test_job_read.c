/* Jobs, from JSON to typed requests. */
#include <math.h>
#include <string.h>

#include "api/json/job_read.h"
#include "unit.h"

enum { MAX_OPS = 2 };

static struct arena arena;
static struct job_request request;
static struct error err;

/* Takes ' for ", to keep the cases readable. */
static enum status read_job(const char *text)
{
    char *json = arena_string(&arena, text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct json_document document;
    TRY(json_document_load(json, strlen(json), (struct json_limits){0}, &document, &err));
    const struct reader reader = {.document = &document, .arena = &arena};
    enum status status = job_read(&reader, document.root, MAX_OPS, &request, &err);
    json_document_free(&document);
    return status;
}

TEST(one_op_stands_for_the_job)
{
    assert_int_equal(read_job("{'op':'reduce','fn':'sum','x':'w','axis':[-1,2.0],'keepdims':true,"
                              "'dtype':'float16','kernel':null,'out':'_y','return':['_y'],"
                              "'label':'l','encoding':'base64'}"),
                     STATUS_OK);
    const struct op *op = request.program.ops.items;
    assert_int_equal(request.program.ops.count, 1);
    assert_int_equal(op->kind, OP_REDUCE);
    assert_string_equal(op->reduce.x->name, "w");
    assert_int_equal(op->reduce.axis->count, 2);
    assert_true(op->reduce.axis->items[0] == -1 && op->reduce.axis->items[1] == 2);
    assert_true(op->reduce.keepdims && op->reduce.dtype == DTYPE_F16 && !op->reduce.kernel);
    assert_string_equal(op->out, "_y");
    assert_string_equal(request.program.returns[0], "_y");
    assert_string_equal(request.params.label, "l");
    assert_true(request.params.base64);
}

TEST(the_names_of_special_values_are_numbers)
{
    assert_int_equal(read_job("{'op':'matmul','a':'-Infinity','b':{'data':[1]}}"), STATUS_OK);
    const struct op *op = request.program.ops.items;
    assert_int_equal(op->matmul.a->kind, OPERAND_BARE);
    assert_true(*(const double *)op->matmul.a->tensor.data == -INFINITY);
    assert_int_equal(op->matmul.b->kind, OPERAND_TENSOR);
}

TEST(a_field_that_is_left_out_takes_its_default)
{
    assert_int_equal(read_job("{'ops':[{'op':'top_k','x':'x','k':1},{'op':'softmax','x':'x'}]}"),
                     STATUS_OK);
    const struct op *ops = request.program.ops.items;
    assert_true(ops[0].top_k.largest && ops[1].softmax.axis == -1);
    assert_int_equal(read_job("{'op':'rms_norm','x':'x','eps':null}"), STATUS_OK);
    assert_true(request.program.ops.items->rms_norm.eps->value.f64 == 1e-5);
    assert_int_equal(read_job("{'op':'random','shape':1,'seed':-2}"), STATUS_OK);
    const struct random_op *random = &request.program.ops.items->random;
    assert_true(random->dist == DIST_UNIFORM && random->dtype == DTYPE_F32);
    assert_true(random->seed.number == UINT64_MAX - 1);
}

TEST(a_benchmark_is_a_job_by_itself)
{
    assert_int_equal(read_job("{'ops':[{'op':'bench','size':64,'max_secs':0.5}]}"), STATUS_OK);
    assert_true(request.bench->size == 64 && request.bench->max_secs == 0.5);
    assert_int_equal(read_job("{'ops':[{'op':'bench'},{'op':'bench'}]}"), STATUS_INVALID_ARGUMENT);
}

TEST(errors_point_at_the_fault)
{
    static const struct {
        const char *job;
        enum status status;
        const char *pointer;
    } cases[] = {
        {"[]", STATUS_BAD_REQUEST, ""},
        {"{}", STATUS_BAD_REQUEST, "/ops"},
        {"{'ops':[]}", STATUS_INVALID_ARGUMENT, "/ops"},
        {"{'ops':[1,2,3]}", STATUS_TOO_LARGE, "/ops"},
        {"{'ops':[{}]}", STATUS_BAD_REQUEST, "/ops/0/op"},
        {"{'ops':[{'op':'transpose','x':1,'label':''}]}", STATUS_BAD_REQUEST, "/ops/0/label"},
        {"{'ops':[{'op':'transpose','x':1},{'op':'transpose'}]}", STATUS_BAD_REQUEST, "/ops/1/x"},
        {"{'op':'transpose','x':{'data':1,'dtype':'f33'}}", STATUS_BAD_REQUEST, "/x/dtype"},
        {"{'op':'transpose','x':1,'axes':[0,0.5]}", STATUS_BAD_REQUEST, "/axes/1"},
        {"{'op':'transpose','x':1,'axes':1e300}", STATUS_BAD_REQUEST, "/axes"},
        {"{'op':'transpose','x':1,'a/b':1}", STATUS_BAD_REQUEST, "/a~1b"},
        {"{'op':'transpose','x':1,'return':['y',7]}", STATUS_BAD_REQUEST, "/return/1"},
        {"{'op':'bench','size':0}", STATUS_INVALID_ARGUMENT, "/size"},
        {"{'op':'bench','return':['y']}", STATUS_INVALID_ARGUMENT, "/return"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(read_job(cases[i].job), cases[i].status);
        assert_string_equal(err.pointer, cases[i].pointer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_op_stands_for_the_job),
        cmocka_unit_test(the_names_of_special_values_are_numbers),
        cmocka_unit_test(a_field_that_is_left_out_takes_its_default),
        cmocka_unit_test(a_benchmark_is_a_job_by_itself),
        cmocka_unit_test(errors_point_at_the_fault),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
