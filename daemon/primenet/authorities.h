/* authorities.h: the certificates that servers are checked against, on a host other than the one
 * that libcurl was built for, as when owld runs from its archive. */
#pragma once

/* `built_in` is the bundle that libcurl would use, or NULL. If that is missing here, this returns
 * the host's own bundle or else the archive's; otherwise NULL. The caller frees the path. */
char *authorities_in_place_of(const char *built_in);
