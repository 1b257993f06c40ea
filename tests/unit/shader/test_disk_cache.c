/* The disk cache: damage is a miss, and the size is bounded. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shader/disk_cache.h"
#include "unit.h"

enum { BLOB_BYTES = 1000, MAX_BYTES = 10 * BLOB_BYTES };

struct fixture {
    char folder[64];
    struct disk_cache *cache;
};

struct path {
    char chars[160];
};

static int set_up(void **state)
{
    static struct fixture fixture;
    fixture = (struct fixture){.folder = "/tmp/gpuserve-cache-XXXXXX"};
    *state = &fixture;
    struct error err;
    return !mkdtemp(fixture.folder) ||
           disk_cache_open(fixture.folder, MAX_BYTES, &fixture.cache, &err) != STATUS_OK;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    disk_cache_close(fixture->cache);
    return nftw(fixture->folder, remove_entry, 4, FTW_DEPTH);
}

static struct path path_of(const struct fixture *fixture, uint8_t key)
{
    struct path path;
    (void)snprintf(path.chars, sizeof path.chars, "%s/%02x%062d", fixture->folder, key, 0);
    return path;
}

static void put(const struct fixture *fixture, uint8_t key)
{
    char bytes[BLOB_BYTES];
    memset(bytes, key, sizeof bytes);
    disk_cache_put(fixture->cache, &(struct digest){{key}}, (struct blob){bytes, sizeof bytes});
}

static bool has(const struct fixture *fixture, uint8_t key)
{
    struct blob blob;
    if (!disk_cache_get(fixture->cache, &(struct digest){{key}}, &blob))
        return false;
    char expected[BLOB_BYTES];
    memset(expected, key, sizeof expected);
    assert_int_equal(blob.size, sizeof expected);
    assert_memory_equal(blob.bytes, expected, sizeof expected);
    free(blob.bytes);
    return true;
}

static void damage_of_any_kind_is_a_miss(void **state)
{
    const struct fixture *fixture = *state;
    for (uint8_t key = 1; key <= 4; key++) {
        put(fixture, key);
        assert_true(has(fixture, key));
    }
    int file = open(path_of(fixture, 1).chars, O_WRONLY);
    assert_int_equal(pwrite(file, "x", 1, BLOB_BYTES / 2), 1);
    close(file);
    assert_int_equal(truncate(path_of(fixture, 2).chars, BLOB_BYTES), 0);
    assert_int_equal(truncate(path_of(fixture, 3).chars, 0), 0);
    assert_int_equal(rename(path_of(fixture, 4).chars, path_of(fixture, 5).chars), 0);

    for (uint8_t key = 1; key <= 5; key++) {
        assert_false(has(fixture, key));
        put(fixture, key);
        assert_true(has(fixture, key));
    }
}

static void the_longest_unused_go_first(void **state)
{
    const struct fixture *fixture = *state;
    for (uint8_t key = 1; key <= 9; key++) {
        put(fixture, key);
        const struct timespec times[2] = {{.tv_sec = key}, {.tv_sec = key}};
        assert_int_equal(utimensat(AT_FDCWD, path_of(fixture, key).chars, times, 0), 0);
    }
    assert_true(has(fixture, 1));
    put(fixture, 10);
    for (uint8_t key = 1; key <= 10; key++)
        assert_int_equal(has(fixture, key), key == 1 || key > 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(damage_of_any_kind_is_a_miss, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_longest_unused_go_first, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
