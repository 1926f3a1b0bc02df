/* Preloaded into the cluster's processes: a bind to every interface becomes one to loopback.
 *
 * The shuffle handler, a job's application master and Pipes have no setting for their address.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <sys/socket.h>

int bind(int socket, const struct sockaddr *address, socklen_t length) {
  int (*real_bind)(int, const struct sockaddr *, socklen_t) = dlsym(RTLD_NEXT, "bind");
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;

  if (address->sa_family == AF_INET) {
    v4 = *(const struct sockaddr_in *)address;
    if (v4.sin_addr.s_addr == htonl(INADDR_ANY)) v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = (const struct sockaddr *)&v4;
  } else if (address->sa_family == AF_INET6) {
    v6 = *(const struct sockaddr_in6 *)address;
    if (IN6_IS_ADDR_UNSPECIFIED(&v6.sin6_addr)) v6.sin6_addr = in6addr_loopback;
    address = (const struct sockaddr *)&v6;
  }
  return real_bind(socket, address, length);
}
