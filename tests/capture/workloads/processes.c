/* The ways in which a process can begin, change and end. */
#include "common.h"
#include <linux/keyctl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

static char *self;

static void touch(char **args) { OK(creat(args[0], 0600)); }

static void *exec_touch(void *name) {
    OK(execl(self, "again", "touch", name, NULL));
    return NULL;
}

static void thread_exec(char **args) {
    pthread_t thread;
    pthread_create(&thread, NULL, exec_touch, "after-exec");
    pause();
}

static void *outlive(void *leader) {
    pthread_join((pthread_t)leader, NULL);
    OK(creat("after-leader", 0600));
    exit(7);
}

static void leader_first(char **args) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static void by_descriptor(char **args) {
    char *argv[] = {"again", "touch", "done", NULL}, *env[] = {NULL};
    int program = OK(open(self, O_RDONLY));
    if (!fork()) OK(syscall(SYS_execveat, program, "", argv, env, AT_EMPTY_PATH));
    reap();
    int copy = OK(memfd_create("payload", 0));
    while (OK(sendfile(copy, program, NULL, 1 << 20))) {}
    OK(fexecve(copy, argv, env));
}

static void failed_exec(char **args) {
    char *argv[] = {"first", "a b", "", memset(calloc(10001, 1), 'x', 10000), NULL};
    FAILS(execv("./absent", argv));
}

/* A daemon's escape, and then new user and pid namespaces. */
static void escape(char **args) {
    int ends[2];
    char byte;
    OK(pipe(ends));
    if (!fork()) {
        OK(setsid());
        if (fork()) _exit(0);
        OK(creat("daemon", 0600));
        OK(unshare(CLONE_NEWUSER | CLONE_NEWPID));
        if (!fork()) FAILS(open("namespaced", O_RDONLY));
        reap();
        _exit(0);
    }
    close(ends[1]);
    read(ends[0], &byte, 1);
    reap();
}

/* Short-lived children that each open their own number, and an orphan that outlives them. */
static void churn(char **args) {
    int ends[2];
    char name[32];
    OK(pipe(ends));
    if (!fork()) {
        if (fork()) _exit(0);
        close(ends[1]);
        read(ends[0], name, 1);
        if (!fork()) FAILS(open("orphans-child", O_RDONLY));
        reap();
        _exit(0);
    }
    for (int count = atoi(args[0]); count; count--) {
        reap();
        snprintf(name, sizeof name, "child-%d", count);
        if (!fork()) _exit(open(name, O_RDONLY) != -1);
    }
    reap();
}

/* Has args[0] children alive at once. */
static void crowd(char **args) {
    int ends[2];
    char byte;
    OK(pipe(ends));
    for (int count = atoi(args[0]); count; count--)
        if (!OK(fork())) _exit(close(ends[1]) + read(ends[0], &byte, 1));
    close(ends[1]);
    reap();
}

static void identity(char **args) {
    gid_t groups[] = {70000, 5};
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    unsigned kept = 1 << CAP_SETGID | 1 << CAP_SETUID;
    struct __user_cap_data_struct sets[2] = {{kept, kept, 0}};
    OK(syscall(SYS_capset, &header, sets));
    OK(setgroups(2, groups));
    OK(setresgid(11, 12, 13));
    OK(setreuid(-1, 21));
    OK(setreuid(-1, 0));
    OK(setuid(4242));
    FAILS(setuid(0));
    OK(execl(args[0], "raised", "touch", "as-root", NULL));
}

/* args[0] is the pid of a process that the test started outside the tree. */
/* Reads its own child's memory, and a key in a keyring that ends with the process. */
static void peek(char **args) {
    char secret[] = "canary";
    struct iovec range = {secret, sizeof secret};
    pid_t child = fork();
    if (!child) pause();
    for (int round = 0; round < 3; round++) OK(process_vm_readv(child, &range, 1, &range, 1, 0));
    OK(kill(child, SIGKILL));
    long key = OK(syscall(SYS_add_key, "user", "token", secret, 6, KEY_SPEC_PROCESS_KEYRING));
    OK(syscall(SYS_keyctl, KEYCTL_READ, key, NULL, 0));
    OK(syscall(SYS_keyctl, KEYCTL_READ, key, secret, 6));
}

static void reach(char **args) {
    pid_t outsider = atoi(args[0]), child = fork();
    if (!child) pause();
    struct iovec nothing = {"", 1};
    OK(kill(outsider, 0));
    OK(kill(outsider, SIGCONT));
    OK(syscall(SYS_pidfd_send_signal, OK(syscall(SYS_pidfd_open, outsider, 0)), SIGURG, NULL, 0));
    OK(ptrace(PTRACE_SEIZE, child, 0, 0));
    FAILS(process_vm_writev(child, &nothing, 1, &(struct iovec){NULL, 1}, 1, 0));
    OK(kill(child, SIGKILL));
    reap();
    OK(unshare(CLONE_NEWNS | CLONE_NEWUTS));
    OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    OK(mkdir("point", 0755));
    OK(mount("scratch", "point", "tmpfs", MS_RDONLY, NULL));
    OK(umount("point"));
    OK(setns(OK(open("/proc/self/ns/uts", O_RDONLY)), CLONE_NEWUTS));
    int module = OK(open(self, O_RDONLY));
    OK(chroot("point"));
    /* Without privilege, nothing that follows can take effect. */
    OK(setuid(4242));
    FAILS(syscall(SYS_bpf, 5, NULL, 0));
    FAILS(syscall(SYS_finit_module, module, "", 0));
    FAILS(kill(outsider, SIGTERM));
}

int main(int argc, char **argv) {
    self = argv[0];
    SCENE(touch);
    SCENE(thread_exec);
    SCENE(leader_first);
    SCENE(by_descriptor);
    SCENE(failed_exec);
    SCENE(escape);
    SCENE(churn);
    SCENE(crowd);
    SCENE(identity);
    SCENE(peek);
    SCENE(reach);
    return 2;
}
