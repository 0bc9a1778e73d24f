#include "ctl/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/paths.h"

enum { TIMEOUT_SECONDS = 60 };

static bool is_absent(const struct error *err)
{
    return err->code == ENOENT || err->code == ECONNREFUSED;
}

static int explain_connect(struct error *err, const char *tried, const char *also_tried)
{
    if (is_absent(err))
        return error_set(err, ERROR_SYSTEM,
                         "owld is not running: nothing listens on %s%s%s\n"
                         "  Start it with `owld` or `systemctl start owld`, or give its --socket.",
                         tried, also_tried ? " or " : "", also_tried ? also_tried : "");
    if (err->code == EACCES)
        return error_set(err, ERROR_SYSTEM,
                         "no permission to use %s\n"
                         "  Use sudo, or join the daemon's group: sudo usermod -aG owld $USER",
                         also_tried ? also_tried : tried);
    return -1;
}

static int connect_to_either(struct error *err)
{
    char *own = path_of_socket();
    int fd = control_connect(own, err);
    if (fd < 0)
        fd = control_connect(SERVICE_SOCKET, err);
    if (fd < 0)
        explain_connect(err, own, SERVICE_SOCKET);
    free(own);
    return fd;
}

static int connect_to_given(const char *path, struct error *err)
{
    int fd = control_connect(path, err);
    if (fd < 0)
        return explain_connect(err, path, NULL);
    return fd;
}

static int open_connection(struct client *client, struct error *err)
{
    int fd = 0;
    if (client->socket)
        fd = connect_to_given(client->socket, err);
    else
        fd = connect_to_either(err);
    if (fd < 0)
        return -1;

    struct timeval timeout = {.tv_sec = client->is_patient ? 0 : TIMEOUT_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    client->connection = fdopen(fd, "r");
    if (!client->connection)
        return error_sys(err, errno, "open the connection");
    return 0;
}

static int send_request(struct client *client, const json_t *request, struct error *err)
{
    size_t size = 0;
    char *text = control_encode(request, &size);
    int rc = 0;
    for (size_t done = 0; done < size && rc == 0;) {
        ssize_t sent = send(fileno(client->connection), text + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            rc = error_sys(err, errno, "send to owld");
        done += sent < 0 ? 0 : (size_t)sent;
    }
    free(text);
    return rc;
}

static char *read_reply(struct client *client, struct error *err)
{
    char *text = NULL;
    size_t room = 0;
    ssize_t size = getline(&text, &room, client->connection);
    if (size > 0 && text[size - 1] == '\n')
        return text;
    if (ferror(client->connection) && errno == EAGAIN)
        error_set(err, ERROR_SYSTEM, "owld did not answer in %d seconds", TIMEOUT_SECONDS);
    else
        error_set(err, ERROR_SYSTEM, "owld ended the connection without an answer; see its log");
    free(text);
    return NULL;
}

char *client_call_raw(struct client *client, const json_t *request, struct error *err)
{
    if (!client->connection && open_connection(client, err) < 0)
        return NULL;
    char *text = NULL;
    if (send_request(client, request, err) == 0)
        text = read_reply(client, err);
    if (!text)
        client_close(client);
    return text;
}

json_t *client_decode(const char *text, struct error *err)
{
    json_t *reply = json_loads(text, 0, NULL);
    if (field_flag(reply, "ok"))
        return reply;
    if (!reply)
        error_set(err, ERROR_SYSTEM, "the answer is not JSON");
    else
        error_set(err, field_flag(reply, "bad_request") ? ERROR_INPUT : ERROR_SYSTEM, "%s",
                  field_text(reply, "error"));
    json_decref(reply);
    return NULL;
}

json_t *client_call(struct client *client, json_t *request, struct error *err)
{
    char *text = client_call_raw(client, request, err);
    json_t *reply = NULL;
    if (text)
        reply = client_decode(text, err);
    free(text);
    json_decref(request);
    return reply;
}

int client_list(struct client *client, json_t *request, const char *key,
                void (*visit)(void *data, json_t *item), void *data, struct error *err)
{
    bool has_ended = false;
    while (!has_ended) {
        json_t *reply = client_call(client, json_incref(request), err);
        if (!reply)
            break;
        size_t i;
        json_t *item, *next = json_object_get(reply, "next");
        json_array_foreach (json_object_get(reply, key), i, item)
            visit(data, item);
        has_ended = !next || json_is_null(next);
        json_object_set(request, "from", next);
        json_decref(reply);
    }
    json_decref(request);
    return has_ended ? 0 : -1;
}

void client_close(struct client *client)
{
    if (client->connection)
        fclose(client->connection);
    client->connection = NULL;
}
