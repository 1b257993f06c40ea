/* Settings: their sources, their values, and what is said of a wrong one. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/config/config.h"
#include "base/config/config_value.h"
#include "base/system/numeric.h"
#include "unit.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NONE ((const char *const[]){NULL})

static struct arena arena;
static struct settings settings;
static struct error err;

static enum status load(const char *const *arguments, const char *const *environment)
{
    return config_load(arguments, environment, &arena, &settings, &err);
}

static enum status load_with_file(const char *text, const char *flag,
                                  const char *const *environment)
{
    char path[] = "/tmp/gpuserve-config-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
    enum status status = load(WORDS("--config", path, flag), environment);
    unlink(path);
    return status;
}

static void assert_refused(enum status status, const char *words)
{
    assert_int_equal(status, STATUS_INVALID_ARGUMENT);
    if (!strstr(err.detail, words))
        fail_msg("no \"%s\" in: %s", words, err.detail);
}

TEST(defaults)
{
    assert_int_equal(load(NONE, NONE), STATUS_OK);
    assert_int_equal(settings.listen.count, 1);
    assert_string_equal(settings.listen.items[0], "127.0.0.1:7460");
    assert_int_equal(settings.max_json_bytes, 16 * MIB);
    assert_int_equal(settings.memory_limit, 0);
    assert_int_equal(settings.log_level, LOG_INFO);
    assert_false(settings.guard_memory);
    assert_null(settings.state_dir);
}

TEST(a_level_may_be_in_capitals)
{
    assert_int_equal(load(NONE, WORDS("GPUSERVE_LOG_LEVEL=DEBUG")), STATUS_OK);
    assert_int_equal(settings.log_level, LOG_DEBUG);
}

TEST(the_state_dir_follows_xdg)
{
    assert_int_equal(load(NONE, WORDS("HOME=/h", "XDG_STATE_HOME=/s")), STATUS_OK);
    assert_string_equal(settings.state_dir, "/s/gpuserve");
    assert_int_equal(load(NONE, WORDS("HOME=/h", "XDG_STATE_HOME=relative")), STATUS_OK);
    assert_string_equal(settings.state_dir, "/h/.local/state/gpuserve");
}

TEST(a_flag_beats_a_variable_which_beats_the_file)
{
    assert_int_equal(load_with_file("max-queue = 1\nmax-ops = 2\nidle-timeout = 3\nlisten = a",
                                    "--max-queue=21",
                                    WORDS("GPUSERVE_MAX_QUEUE=11", "GPUSERVE_MAX_OPS=12",
                                          "GPUSERVE_IDLE_TIMEOUT=", "GPUSERVE_LISTEN=b, c")),
                     STATUS_OK);
    assert_int_equal(settings.max_queue, 21);
    assert_int_equal(settings.max_ops, 12);
    assert_int_equal(settings.idle_timeout, 3);
    assert_int_equal(settings.listen.count, 2);
    assert_string_equal(settings.listen.items[1], "c");
}

TEST(a_switch_takes_no_argument_and_a_list_repeats)
{
    assert_int_equal(load(WORDS("--listen", "a", "--guard-memory", "--listen=b"), NONE), STATUS_OK);
    assert_true(settings.guard_memory);
    assert_int_equal(settings.listen.count, 2);
    assert_int_equal(load(WORDS("--guard-memory=false"), WORDS("GPUSERVE_GUARD_MEMORY=1")),
                     STATUS_OK);
    assert_false(settings.guard_memory);
}

TEST(a_file_may_be_saved_in_many_ways)
{
    static const char *const texts[] = {
        "device = A#1 card\nmax-ops = 5\n",
        "\xEF\xBB\xBFmax_ops=5\r\n\r\n# Note\r\ndevice=A#1 card",
        "\tdevice = \"A#1 card\" # Note\r  max-ops = '5'  \r",
        "device\xC2\xA0=\xC2\xA0'A#1 card'\nmax-ops =\xC2\xA0 5\xC2\xA0\n",
        "device = A#1 card # Note\nmax-ops = 4\nmax-ops = 5\t# Note",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_int_equal(load_with_file(texts[i], NULL, NONE), STATUS_OK);
        assert_string_equal(settings.device, "A#1 card");
        assert_int_equal(settings.max_ops, 5);
    }
}

TEST(errors_say_where_and_suggest)
{
    assert_refused(load(WORDS("--max-quue=1"), NONE), "did you mean --max-queue?");
    assert_refused(load(WORDS("--port=1"), NONE), "--help lists them");
    assert_refused(load(WORDS("-listen"), NONE), "did you mean --listen?");
    assert_refused(load(WORDS("--device", "--guard-memory"), NONE), "--device: the value is");
    assert_refused(load(WORDS("--max-ops", "0"), NONE), "--max-ops: \"0\"");
    assert_refused(load(NONE, WORDS("GPUSERVE_LOG_LEVEL=loud")), "GPUSERVE_LOG_LEVEL: \"loud\"");
    assert_refused(load_with_file("\r\n\r\nmax-op = 1", NULL, NONE), ":3: max-op: unknown key");
    assert_refused(load_with_file("max-ops 1", NULL, NONE), ":1: write KEY = VALUE");
    assert_refused(load_with_file("device = \"open", NULL, NONE), ":1: write KEY = VALUE");
    assert_refused(load_with_file("config = other", NULL, NONE), "cannot name another");
    assert_refused(load_with_file("max-ops = 1,000", "--max-ops=5", NONE), "\"1,000\"");
}

TEST(flags_are_spelled_in_full)
{
    assert_int_equal(
        load(WORDS("--max_ops", "7", "--device=--a_b", "--guard-memory", "--tls-key", "-"), NONE),
        STATUS_OK);
    assert_int_equal(settings.max_ops, 7);
    assert_string_equal(settings.device, "--a_b");
    assert_true(settings.guard_memory);
    assert_string_equal(settings.tls_key, "-");
    assert_int_equal(load(WORDS("-h", "--port"), NONE), STATUS_OK);
    assert_true(settings.help);

    assert_refused(load(WORDS("--guard"), NONE), "unknown option \"--guard\"");
    assert_refused(load(WORDS("--devic"), NONE), "did you mean --device?");
    assert_refused(load(WORDS("--max=1"), NONE), "unknown option \"--max\"");
    assert_refused(load(WORDS("--guard-memory", "false"), NONE), "unknown option \"false\"");
    assert_refused(load(WORDS("--"), NONE), "unknown option \"--\"");
    assert_refused(load(WORDS("--max-ops", "-1"), NONE), "--max-ops: \"-1\"");
    assert_refused(load(WORDS("--max-ops"), NONE), "--max-ops: the value is missing");
}

TEST(sizes)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {{"1", 1},           {"4096B", 4096},       {"2k", 2 * KIB},
                {"3 MiB", 3 * MIB}, {"1.5GB", 1536 * MIB}, {"8Gi", 8 * GIB}};
    static const char *const bad[] = {"0", "-1", "1.5", "G", "1e3", "0x10", "1GiBs", "1,5G", "9G"};

    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_int_equal(config_size_parse(good[i].text, 8 * GIB, &bytes, &err), STATUS_OK);
        assert_int_equal(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(config_size_parse(bad[i], 8 * GIB, &bytes, &err), bad[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(a_level_may_be_in_capitals),
        cmocka_unit_test(the_state_dir_follows_xdg),
        cmocka_unit_test(a_flag_beats_a_variable_which_beats_the_file),
        cmocka_unit_test(a_switch_takes_no_argument_and_a_list_repeats),
        cmocka_unit_test(a_file_may_be_saved_in_many_ways),
        cmocka_unit_test(errors_say_where_and_suggest),
        cmocka_unit_test(flags_are_spelled_in_full),
        cmocka_unit_test(sizes),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
