#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/store.h"
#include "gpu/device/diagnose.h"
#include "tests/support/support.h"

static bool access_is_denied;

int __real_access(const char *path, int mode);

/* Root may open anything, so the refusal is injected. */
int __wrap_access(const char *path, int mode)
{
    if (!access_is_denied)
        return __real_access(path, mode);
    errno = EACCES;
    return -1;
}

static void put(int root, const char *path, const char *text)
{
    struct error err;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = strndup(path, (size_t)(slash - path));
        close(store_open_directory(root, folder, &err));
        free(folder);
    }
    struct iovec part = {(char *)text, strlen(text)};
    assert_ok(store_replace(root, path, NULL, &part, 1, &err) == 0, &err);
}

static void assert_diagnosis(const char *root, const char *expected)
{
    char *text = devices_diagnose(root);
    if (!strstr(text, expected))
        fail_msg("expected \"%s\" in: %s", expected, text);
    free(text);
}

static void each_missing_piece_is_named_in_turn(void **state)
{
    const char *path;
    int root = test_directory(&path);
    put(root, "sys/bus/pci/devices/0000:00:01.0/vendor", "0x8086\n");
    put(root, "sys/bus/pci/devices/0000:00:01.0/class", "0x060000\n");
    assert_diagnosis(path, "no NVIDIA, AMD or Intel card");

    put(root, "sys/bus/pci/devices/0000:c1:00.0/vendor", "0x10de\n");
    put(root, "sys/bus/pci/devices/0000:c1:00.0/class", "0x030200\n");
    assert_diagnosis(path, "NVIDIA card: no driver");

    put(root, "dev/nvidiactl", "");
    access_is_denied = true;
    assert_diagnosis(path, "NVIDIA card: no permission");
    access_is_denied = false;

    put(root, "etc/OpenCL/vendors/pocl.icd", "libpocl.so\n");
    assert_diagnosis(path, "NVIDIA card: no vendor file");

    put(root, "etc/OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1\n");
    assert_diagnosis(path, "nvidia.icd names offers no device");

    setenv("OCL_ICD_VENDORS", "pocl.icd", 1);
    assert_diagnosis(path, "NVIDIA card: OCL_ICD_VENDORS is set");
    unsetenv("OCL_ICD_VENDORS");
    close(root);
}

static void a_container_without_a_bus_is_judged_by_its_device_files(void **state)
{
    const char *path;
    int root = test_directory(&path);
    put(root, "dev/kfd", "");
    assert_diagnosis(path, "AMD card: no vendor file");
    close(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_missing_piece_is_named_in_turn),
        cmocka_unit_test(a_container_without_a_bus_is_judged_by_its_device_files),
    };
    unsetenv("OCL_ICD_VENDORS");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
