/* The benchmarks' loops and their stopwatch. They are in C because xtask is built unoptimised,
 * and a slow loop would make every tracer look cheaper than it is. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <netinet/in.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* Waits for a child, and returns its peak memory in KiB. */
static long reap(void) {
    int status;
    struct rusage usage;
    if (wait3(&status, 0, &usage) < 0) err(1, "wait");
    if (status != 0) errx(1, "a child ended with wait status %d", status);
    return usage.ru_maxrss;
}

static long run(char **argv, posix_spawn_file_actions_t *actions) {
    pid_t child;
    if (posix_spawnp(&child, argv[0], actions, NULL, argv, environ)) errx(1, "cannot run %s", argv[0]);
    return reap();
}

/* Prints the seconds that a command took and its peak memory, in place of its output. */
static void stopwatch(char **argv) {
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    double start = now();
    long memory = run(argv, &quiet);
    printf("%.9f %ld\n", now() - start, memory);
}

/* Shares `count` opens among processes, each going round the first `files` files of the tree. */
static void opens(long count, int processes, const char *tree, int files) {
    char(*paths)[256] = calloc(files, sizeof *paths);
    for (int i = 0; i < files; i++) snprintf(paths[i], 256, "%s/%d/%d.txt", tree, i / 100, i % 100);
    for (int process = 0; process < processes; process++) {
        if (fork() != 0) continue;
        for (long i = 0; i < count / processes; i++)
            if (close(open(paths[i % files], O_RDONLY))) err(1, "%s", paths[i % files]);
        exit(0);
    }
    while (processes--) reap();
}

/* Sends the start of a file to a port that it listens on itself. */
static void talk(const char *file) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    char text[4096];
    ssize_t length = read(open(file, O_RDONLY), text, sizeof text);
    if (bind(server, &address, size) || listen(server, 1) || getsockname(server, &address, &size) ||
        connect(client, &address, size) || write(client, text, length) < 0)
        err(1, "cannot talk");
}

/* Puts a program that only returns on sys_exit, until this process ends. */
static void attach_empty_probe(void) {
    struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr load, attach;
    load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    load.insns = (unsigned long)code;
    load.insn_cnt = 2;
    load.license = (unsigned long)"Dual MIT/GPL";
    int program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    if (program < 0) err(1, "cannot load the empty probe");
    attach.raw_tracepoint.name = (unsigned long)"sys_exit";
    attach.raw_tracepoint.prog_fd = program;
    if (syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof attach) < 0)
        err(1, "cannot attach the empty probe");
}

int main(int argc, char **argv) {
    const char *job = argc > 2 ? argv[1] : "";
    char name[32];
    if (!strcmp(job, "time")) {
        stopwatch(argv + 2);
    } else if (!strcmp(job, "empty-probe")) {
        attach_empty_probe();
        run(argv + 2, NULL);
    } else if (!strcmp(job, "opens") && argc == 6) {
        opens(atol(argv[2]), atoi(argv[3]), argv[4], atoi(argv[5]));
    } else if (!strcmp(job, "execs")) {
        for (long left = atol(argv[2]); left > 0; left--) run((char *[]){"/bin/true", NULL}, NULL);
    } else if (!strcmp(job, "renames")) {
        for (long left = atol(argv[2]); left > 0; left--) {
            snprintf(name, sizeof name, "folder-%ld", left);
            if (mkdir("draft", 0755) || close(creat("draft/file", 0644)) || rename("draft", name)) err(1, "%s", name);
        }
    } else if (!strcmp(job, "misses")) {
        for (long left = atol(argv[2]); left > 0; left--) {
            snprintf(name, sizeof name, "absent-%ld", left);
            if (open(name, O_RDONLY) >= 0) errx(1, "%s exists", name);
        }
    } else if (!strcmp(job, "talk")) {
        talk(argv[2]);
    } else if (!strcmp(job, "calls")) {
        for (long left = atol(argv[2]); left > 0; left--) syscall(SYS_getppid);
    } else {
        errx(2, "usage: time CMD... | empty-probe CMD... | opens N PROCESSES TREE FILES | execs N | renames N | misses N | talk FILE | calls N");
    }
}
