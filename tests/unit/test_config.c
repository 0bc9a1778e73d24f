#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "daemon/config/config.h"
#include "tests/support/support.h"

static struct config config, other;

static void parse(struct config *into, const char *text)
{
    struct error err;
    assert_ok(config_parse(into, "owld.conf", text, &err) == 0, &err);
}

static void values_are_read_with_their_units(void **state)
{
    parse(&config, "checkpoint_interval = 1.5h\nlog_interval = 30 s\ndisk_limit = 1.5 GiB\n"
                   "memory = 512M\nproof_power = 9\ntf_continue = on\nwork = prp, cert\n"
                   "hook = \"/opt/my hook\"\nmetrics_listen = [::1]:9723\n");
    assert_true(config.checkpoint_seconds == 5400 && config.log_seconds == 30);
    assert_int_equal(config.disk_limit, 3 << 29);
    assert_int_equal(config.gpu.memory, 512 << 20);
    assert_int_equal(config.proof_power, 9);
    assert_true(config.tf_continue);
    assert_int_equal(config.gpu.kinds, 1 << WORK_PRP | 1 << WORK_CERT);
    assert_string_equal(config.hook, "/opt/my hook");
}

static void a_file_as_people_save_it_reads_like_a_clean_one(void **state)
{
    static const char *const variants[] = {
        "\xEF\xBB\xBFuser = owl\r\nwork = tf\r\n[gpu 1]\r\nmemory = 8 GiB\r\n",
        "user = owl\rwork = tf\r[gpu 1]\rmemory = 8 GiB",
        "user\u00a0=\u00a0owl\nwork = tf\n[gpu 1]\nmemory = 8\u00a0GiB\n",
        "[PrimeNet]\nUSER=owl\n[OWLD]\nWork=TF\n[GPU 1]\nMemory=8gib\n",
        "\n\n  user\t=\towl  \n\twork = tf\n\n  [ gpu  1 ]  \n    memory = 8 G\n\n",
        "; mine\nuser = 'owl' # me\n[gpu 1] ; slow\nmemory = 8 GiB\n[gpu]\nwork = tf ; all\n",
    };
    parse(&config, "user = owl\nwork = tf\n[gpu 1]\nmemory = 8 GiB\n");
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        parse(&other, variants[i]);
        assert_memory_equal(&config, &other, sizeof config);
    }
}

static void a_value_may_be_long_and_hold_any_sign(void **state)
{
    char *path = memory_printf("/a#b;c=d:e/[%0230d]", 1),
         *text = memory_printf("hook: %s\t#\n", path);
    parse(&config, text);
    assert_string_equal(config.hook, path);
    free(path);
    free(text);
}

static void a_mistake_is_named_with_its_line(void **state)
{
    char *long_line = memory_printf("\nhook = /%5000d\n", 1);
    const char *const cases[][2] = {
        {"\nusr = owl", "owld.conf:2: unknown setting \"usr\""},
        {"user owl\nusr = owl", "owld.conf:1: expected"},
        {"[gpu 0\n", "owld.conf:1: expected"},
        {"[gpu 0] work = tf", "owld.conf:1: \"work = tf\" needs a line of its own"},
        {"rest_temperature = 185", "in degrees Celsius"},
        {"[gpus]\nwork = tf", "unknown section [gpus]"},
        {"[gpu 0 1]\nwork = tf", "unknown section [gpu 0 1]"},
        {"[gpu 0]\nuser = owl", "owld.conf:2: user is not set per GPU"},
        {"[gpu 0]\nwork = prpp", "owld.conf:2: work: unknown value \"prpp\"; expected tf, pm1"},
        {"work =", "expected tf, pm1"},
        {"checkpoint_interval = 10", "is not a time"},
        {"checkpoint_interval = 10ms", "is not a time"},
        {"hang_timeout = 0s", "is not from"},
        {"memory = 8000", "is not a size"},
        {"memory = 1,5 GiB", "is not a size"},
        {"memory = -1 GiB", "is not a size"},
        {"proof_power = 9.5", "whole number"},
        {"shape = round", "is no shape"},
        {"state_dir = ~/owld", "not a full path"},
        {"metrics_listen = 9723", "not an address and port"},
        {long_line, "owld.conf:2: the line is longer"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_int_equal(config_parse(&config, "owld.conf", cases[i][0], &err), -1);
        assert_ok(strstr(err.text, cases[i][1]), &err);
    }
    free(long_line);
}

static void a_section_applies_to_the_gpu_that_it_names(void **state)
{
    const struct chosen_device device = {3, {.pci = "0000:c1:00.0", .uuid = "ab12-cd"}};
    static const char *const names[] = {"3", "c1:00.0", "00000000:C1:00.0", "GPU-AB12-CD"};
    static const char *const strangers[] = {"0", "1:00.0", "0001:c1:00.0", "ab12"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *text = memory_printf("work = ll\n[gpu %s]\nmemory = 1K\n[gpu %s]\nmemory = 2K\n",
                                   strangers[i], names[i]);
        parse(&config, text);
        assert_int_equal(config_for_gpu(&config, &device)->memory, 2048);
        assert_int_equal(config_for_gpu(&config, &device)->kinds, 1 << WORK_LL);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_with_their_units),
        cmocka_unit_test(a_file_as_people_save_it_reads_like_a_clean_one),
        cmocka_unit_test(a_value_may_be_long_and_hold_any_sign),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(a_section_applies_to_the_gpu_that_it_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
