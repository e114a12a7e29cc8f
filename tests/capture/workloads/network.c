/* Sockets. The tests run this in a network namespace that has only loopback. */
#include "common.h"
#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

static int listening(int port) {
    struct sockaddr_in address = loopback(port);
    int server = OK(socket(AF_INET, SOCK_STREAM, 0));
    OK(bind(server, ADDRESS(address)));
    OK(listen(server, 8));
    return server;
}

static int connect_later(struct sockaddr_in address) {
    int client = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    FAILS(connect(client, ADDRESS(address)));
    OK(poll(&(struct pollfd){client, POLLOUT, 0}, 1, -1));
    return client;
}

static void exchange(int client, int accepted, int up, int down) {
    static char bytes[20000];
    OK(send(client, bytes, up, 0));
    OK(recv(accepted, bytes, up, MSG_WAITALL));
    OK(send(accepted, bytes, down, 0));
    OK(close(accepted));
    do OK(poll(&(struct pollfd){client, POLLIN, 0}, 1, -1));
    while (OK(recv(client, bytes, sizeof bytes, 0)));
    OK(close(client));
}

static void tcp(char **args) {
    int server = listening(7001);
    int client = connect_later(loopback(7001));
    exchange(client, OK(accept(server, NULL, NULL)), 18000, 300);
    connect_later(loopback(7002));
    struct sockaddr_in closed = loopback(7003);
    FAILS(connect(OK(socket(AF_INET, SOCK_STREAM, 0)), ADDRESS(closed)));
    struct sockaddr_in6 six = {AF_INET6, htons(7004), 0, IN6ADDR_LOOPBACK_INIT, 0};
    FAILS(connect(OK(socket(AF_INET6, SOCK_STREAM, 0)), ADDRESS(six)));
    six.sin6_port = htons(7001);
    inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
    OK(connect(OK(socket(AF_INET6, SOCK_STREAM, 0)), ADDRESS(six)));
}

/* With the backlog full the second handshake waits, so its outcome comes long after the call. */
static void late(char **args) {
    struct sockaddr_in address = loopback(7001);
    int server = listening(7001);
    OK(listen(server, 0));
    connect_later(address);
    OK(poll(&(struct pollfd){server, POLLIN, 0}, 1, -1));
    int second = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    int third = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    FAILS(connect(second, ADDRESS(address)));
    FAILS(connect(third, ADDRESS(address)));
    OK(close(third));
    OK(accept(server, NULL, NULL));
    OK(poll(&(struct pollfd){second, POLLOUT, 0}, 1, -1));
}

static void fast_open(char **args) {
    struct sockaddr_in address = loopback(7001);
    int server = listening(7001), client = OK(socket(AF_INET, SOCK_STREAM, 0));
    const char request[] = "GET / HTTP/1.1\r\nHost: fast.example\r\n\r\n";
    OK(sendto(client, request, sizeof request - 1, MSG_FASTOPEN, ADDRESS(address)));
    OK(poll(&(struct pollfd){OK(accept(server, NULL, NULL)), POLLIN, 0}, 1, -1));
}

static void multipath(char **args) {
    struct sockaddr_in address = loopback(7001);
    int server = listening(7001), client = OK(socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP));
    const char request[] = "GET / HTTP/1.1\r\nHost: paths.example\r\n\r\n";
    OK(connect(client, ADDRESS(address)));
    OK(write(client, request, sizeof request - 1));
    OK(poll(&(struct pollfd){OK(accept(server, NULL, NULL)), POLLIN, 0}, 1, -1));
}

/* One socket has three peers in turn. The first gets nothing, and the last gets a file. */
static void peers(char **args) {
    struct sockaddr_in to[] = {loopback(7001), loopback(7002), loopback(7003)};
    int client = OK(socket(AF_INET, SOCK_DGRAM, 0));
    for (int index = 0; index < 3; index++)
        OK(bind(OK(socket(AF_INET, SOCK_DGRAM, 0)), ADDRESS(to[index])));
    OK(connect(client, ADDRESS(to[0])));
    OK(connect(client, ADDRESS(to[1])));
    for (int round = 0; round < 3; round++) OK(send(client, "PAYLOAD", 7, 0));
    OK(connect(client, ADDRESS(to[2])));
    OK(sendfile(client, OK(open("/proc/self/exe", O_RDONLY)), NULL, 7));
}

static void udp(char **args) {
    struct sockaddr_in to[] = {loopback(7001), loopback(7002), loopback(7003), loopback(7004)};
    int one = OK(socket(AF_INET, SOCK_DGRAM, 0)), two = OK(socket(AF_INET, SOCK_DGRAM, 0));
    struct iovec payload = {"PAYLOAD", 7};
    for (int round = 0; round < 3; round++) OK(sendto(one, "PAYLOAD", 7, 0, ADDRESS(to[0])));
    struct mmsghdr batch[3] = {0};
    for (int index = 0; index < 3; index++)
        batch[index].msg_hdr = (struct msghdr){&to[index], sizeof *to, &payload, 1, NULL, 0, 0};
    OK(sendmmsg(one, batch, 3, 0));
    OK(bind(two, ADDRESS(to[3])));
    OK(sendmsg(two, &batch[0].msg_hdr, 0));
    OK(connect(two, ADDRESS(to[1])));
    OK(write(two, "PAYLOAD", 7));
}

/* Asks the test's server one question through each call, and reads each answer through another. */
static void dns(char **args) {
    struct sockaddr_in server = loopback(53);
    char question[] = "\0\1\1\0\0\1\0\0\0\0\0\0\1?\7example\0\0\1\0\1", answer[512];
    size_t length = sizeof question - 1;
    struct iovec out[] = {{question, 5}, {question + 5, length - 5}};
    struct iovec in[] = {{answer, 20}, {answer + 20, sizeof answer - 20}};
    struct mmsghdr sent = {{&server, sizeof server, out, 2, NULL, 0, 0}, 0};
    struct mmsghdr received = {{NULL, 0, in, 2, NULL, 0, 0}, 0};
    int udp = OK(socket(AF_INET, SOCK_DGRAM, 0));
    question[13] = 'a', OK(sendto(udp, question, length, 0, ADDRESS(server)));
    OK(recvfrom(udp, answer, sizeof answer, 0, NULL, NULL));
    question[13] = 'b', OK(sendmsg(udp, &sent.msg_hdr, 0));
    OK(recvmsg(udp, &received.msg_hdr, 0));
    question[13] = 'c', OK(sendmmsg(udp, &sent, 1, 0));
    OK(recvmmsg(udp, &received, 1, 0, NULL));
    OK(connect(udp, ADDRESS(server)));
    question[13] = 'd', OK(write(udp, question, length));
    OK(read(udp, answer, sizeof answer));
    question[13] = 'e', OK(writev(udp, out, 2));
    OK(readv(udp, in, 2));
    question[13] = 'f', OK(send(udp, question, length, 0));
}

static struct sockaddr_un unix_address(const char *path) {
    struct sockaddr_un address = {AF_UNIX, ""};
    strcpy(address.sun_path, path);
    return address;
}

/* Connects to each argument, whether or not anything listens there. */
static void dial(char **args) {
    for (; *args; args++) {
        struct sockaddr_un address = unix_address(*args);
        connect(OK(socket(AF_UNIX, SOCK_STREAM, 0)), ADDRESS(address));
    }
}

static void own_sockets(char **args) {
    struct sockaddr_un named = unix_address("docker.sock"), hidden = unix_address("@hidden");
    int first = OK(socket(AF_UNIX, SOCK_STREAM, 0)), second = OK(socket(AF_UNIX, SOCK_STREAM, 0));
    OK(bind(first, ADDRESS(named)));
    OK(listen(first, 1));
    dial((char *[]){"docker.sock", NULL});
    hidden.sun_path[0] = 0;
    OK(bind(second, (struct sockaddr *)&hidden, 9));
    OK(listen(second, 1));
    OK(connect(OK(socket(AF_UNIX, SOCK_STREAM, 0)), (struct sockaddr *)&hidden, 9));
}

int main(int argc, char **argv) {
    SCENE(tcp);
    SCENE(late);
    SCENE(fast_open);
    SCENE(multipath);
    SCENE(peers);
    SCENE(udp);
    SCENE(dns);
    SCENE(dial);
    SCENE(own_sockets);
    return 2;
}
