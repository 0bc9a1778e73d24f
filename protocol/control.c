#include "protocol/control.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"

char *control_encode(const json_t *message, size_t *size)
{
    char *text = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(12));
    *size = text ? strlen(text) + 1 : 1;
    text = memory_resize(text, *size + 1, 1);
    memcpy(text + *size - 1, "\n", 2);
    return text;
}

void control_print(json_t *message)
{
    size_t size = 0;
    char *text = control_encode(message, &size);
    fwrite(text, 1, size, stdout);
    free(text);
    json_decref(message);
}

json_t *control_decode_request(const char *text, size_t size, struct error *err)
{
    json_error_t problem;
    json_t *request = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    if (!request)
        error_set(err, ERROR_INPUT, "the request is not JSON: %s", problem.text);
    else if (!json_is_string(json_object_get(request, "command")))
        error_set(err, ERROR_INPUT, "a request is an object with a \"command\" string");
    else
        return request;
    json_decref(request);
    return NULL;
}

json_t *control_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *plain = memory_printf("%s", text);
    for (char *c = plain; *c; c++)
        if (*c & 0x80)
            *c = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

json_t *control_failure(const struct error *err)
{
    return json_pack("{sb so sb}", "ok", 0, "error", control_text(err->text), "bad_request",
                     err->kind == ERROR_INPUT);
}

int control_connect(const char *path, struct error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return error_set(err, ERROR_INPUT, "the socket path %s is longer than %zu bytes", path,
                         sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path));

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    error_sys(err, errno, "connect to %s", path);
    if (fd >= 0)
        close(fd);
    return -1;
}
