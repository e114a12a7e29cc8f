/* Names that pass through a process's descriptors, and the descriptors that a program inherits. */
#include "common.h"
#include <stdarg.h>

static char *self;

static char *named(const char *format, ...) {
    char *name;
    va_list values;
    va_start(values, format);
    OK(vasprintf(&name, format, values));
    va_end(values);
    return name;
}

static int folder_as(const char *name, int number) {
    OK(mkdir(name, 0755));
    int opened = OK(open(name, O_PATH));
    OK(dup2(opened, number));
    OK(close(opened));
    return number;
}

/* Makes a folder in "d" by each spelling of its descriptor. */
static void spellings(char **args) {
    int pid = getpid();
    folder_as("d", 70);
    OK(mkdir("/proc/self/fd/70/a", 0755));
    OK(mkdir("/dev/fd/70/b", 0755));
    OK(mkdir("/proc/thread-self/fd/70/c", 0755));
    OK(mkdir(named("/proc/%d/task/%d/fd/70/d", pid, pid), 0755));
    OK(mkdir("//proc/./self/../self//fd/70//e/", 0755));
    OK(mkdir("/proc/self/cwd/d/f", 0755));
    OK(mkdir("/proc/self/root/dev/fd/70/g", 0755));
    OK(mkdirat(OK(open("/proc/self/fd", O_PATH)), "70/h", 0755));
    OK(mkdirat(OK(open("/proc", O_PATH)), "self/fd/70/i", 0755));
    OK(mkdirat(OK(open("/", O_PATH)), "dev/fd/70/j", 0755));
    if (!fork()) {
        OK(dup2(OK(open("/", O_PATH)), 70));
        OK(chdir("/"));
        OK(mkdir(named("/proc/%d/fd/70/k", pid), 0755));
        OK(mkdir(named("/proc/%d/cwd/d/l", pid), 0755));
        _exit(0);
    }
    reap();
}

static void calls(char **args) {
    folder_as("d", 70);
    OK(dup2(OK(creat("/proc/self/fd/70/new", 0600)), 71));
    OK(rename("/proc/self/fd/70/new", "/proc/self/fd/70/f"));
    OK(chmod("/proc/self/fd/71", 0644));
    OK(chown("/dev/fd/71", 0, 0));
    OK(dup2(71, 0));
    OK(truncate("/dev/stdin", 0));
    OK(link("/dev/fd/70/f", "/dev/fd/70/hard"));
    OK(symlink("/dev/fd/70/f", "/dev/fd/70/soft"));
    OK(mkfifo("/dev/fd/70/fifo", 0600));
    OK(unlink("/dev/fd/70/hard"));
    FAILS(open("/dev/fd/70/absent", O_WRONLY));
    OK(dup2(OK(open("d", O_TMPFILE | O_WRONLY, 0600)), 72));
    OK(linkat(AT_FDCWD, "/proc/self/fd/72", 70, "whole", AT_SYMLINK_FOLLOW));
    /* These act on the link itself, or find none. */
    FAILS(unlink("/proc/self/fd/71"));
    OK(lchown("/proc/self/fd/71", -1, -1));
    FAILS(mkdir("/proc/self/fd/99/x", 0755));
}

/* args[0] is the pid of a process of root's that the test started outside the tree. */
static void stranger(char **args) {
    OK(mkdir(named("/proc/%s/cwd/by-root", args[0]), 0755));
    OK(setuid(4242));
    FAILS(mkdir(named("/proc/%s/cwd/by-user", args[0]), 0755));
}

static void nothing(char **args) {}

/* Runs itself with these standard streams. A negative one is closed. */
static void run_with(int input, int output, int errors) {
    if (!fork()) {
        int streams[] = {input, output, errors};
        for (int number = 0; number < 3; number++)
            OK(streams[number] < 0 ? close(number) : dup2(streams[number], number));
        OK(execl(self, self, "nothing", NULL));
    }
    reap();
}

static void streams(char **args) {
    int pair[2];
    OK(mkfifo("fifo", 0600));
    run_with(OK(open("/dev/null", O_RDONLY)), OK(creat("log", 0600)), -1);
    int terminal = OK(open("/dev/tty", O_PATH));
    run_with(OK(open("fifo", O_RDWR)), terminal, OK(open("/dev/zero", O_RDONLY)));

    struct sockaddr_in address = loopback(7001);
    int server = OK(socket(AF_INET, SOCK_STREAM, 0)), client = OK(socket(AF_INET, SOCK_STREAM, 0));
    OK(bind(server, ADDRESS(address)));
    OK(listen(server, 1));
    OK(connect(client, ADDRESS(address)));
    run_with(client, OK(accept(server, NULL, NULL)), server);

    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    run_with(pair[0], pair[1], pair[1]);
}

int main(int argc, char **argv) {
    self = argv[0];
    SCENE(spellings);
    SCENE(calls);
    SCENE(stranger);
    SCENE(nothing);
    SCENE(streams);
    return 2;
}
