/* paths.h: where owld keeps things by default: in systemd's directories under the service, and in
 * XDG's otherwise. The caller frees each path. */
#pragma once

#define SERVICE_SOCKET "/run/owld/owld.sock"

char *path_of_config(void);
char *path_of_state(void);
char *path_of_cache(void);
char *path_of_socket(void);
