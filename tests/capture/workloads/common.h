/* Shared by the workloads. Each is a set of scenes, and its first argument picks one. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) checked((long)(call), 0, #call)
#define FAILS(call) checked((long)(call), 1, #call)
#define SCENE(name) \
    if (!strcmp(argv[1], #name)) return name(argv + 2), 0

static inline long checked(long result, int should_fail, const char *call) {
    if ((result == -1) != should_fail) {
        fprintf(stderr, "%s: returned %ld: %s\n", call, result, strerror(errno));
        _exit(99);
    }
    return result;
}

static inline struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

#define ADDRESS(address) (struct sockaddr *)&(address), sizeof(address)

static inline void reap(void) {
    int status;
    while (wait(&status) > 0)
        if (WIFEXITED(status) && WEXITSTATUS(status) == 99) _exit(99);
}
