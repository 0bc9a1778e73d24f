/* server.h: the control socket, which passes each request to the module that has registered its
 * command. docs/control-protocol.md describes them all. For the loop thread. */
#pragma once

#include "daemon/control/request.h"
#include "daemon/control/socket_file.h"
#include "daemon/loop/loop.h"

enum { SERVER_COMMANDS_MAX = 48 };

struct server {
    struct loop *loop;
    struct listener *listener;
    struct socket_file file;
    bool checking_file, lost_file;
    double next_check;

    struct server_command {
        const char *name;
        const char *keys;                        /* those that it may have, each between spaces */
        void (*handle)(struct request *request); /* leads to one answer */
        void *context;
    } commands[SERVER_COMMANDS_MAX];
    size_t command_count;
};

/* If the socket is deleted or replaced, it is made again. */
int server_open(struct server *server, struct loop *loop, const char *path, struct error *err);

void server_register(struct server *server, const char *name, const char *keys,
                     void (*handle)(struct request *request), void *context);

/* Takes no more clients, and removes the socket. Answers may still be given. */
void server_close(struct server *server);
