/* Every form of every call that opens or changes a file. */
#include "common.h"
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>

/* arm64 has none of the calls that take a bare path, so there the C library's forms stand in. */
#ifdef SYS_open
#define PLAIN(call, ...) syscall(SYS_##call, __VA_ARGS__)
#else
#define PLAIN(call, ...) call(__VA_ARGS__)
#endif

static void opens(char **args) {
    OK(mkdir("d", 0755));
    int dir = OK(open("d", O_RDONLY | O_DIRECTORY));
    OK(PLAIN(creat, "made", 0644));
    OK(PLAIN(open, "made", O_RDWR | O_APPEND));
    OK(syscall(SYS_openat, dir, "../made", O_RDONLY));
    OK(syscall(SYS_openat, dir, "new", O_WRONLY | O_CREAT | O_EXCL, 0600));
    struct open_how how = {.flags = O_RDWR | O_TRUNC};
    OK(syscall(SYS_openat2, dir, "new", &how, sizeof how));
    how.resolve = RESOLVE_IN_ROOT;
    FAILS(syscall(SYS_openat2, dir, "/absent", &how, sizeof how));
    FAILS(syscall(SYS_openat, dir, "../absent", O_WRONLY));
    FAILS(open("/absent/file", O_RDONLY));
    FAILS(openat(999, "nowhere", O_RDONLY));
    OK(open("made", O_PATH));
}

static void changes(char **args) {
    OK(PLAIN(mkdir, "d/", 0750));
    int dir = OK(open("d", O_PATH));
    OK(syscall(SYS_mkdirat, dir, "sub", 0700));
    OK(PLAIN(mknod, "f", S_IFREG | 0644, 0));
    OK(syscall(SYS_mknodat, dir, "fifo", S_IFIFO | 0600, 0));
    int file = OK(open("f", O_WRONLY | O_LARGEFILE));
    OK(syscall(SYS_truncate, "f", 10));
    OK(ftruncate64(file, 5LL << 30));
    OK(PLAIN(chmod, "f", 04755));
    OK(syscall(SYS_fchmod, file, 0600));
    OK(syscall(SYS_fchmodat, dir, "fifo", 0640));
    OK(PLAIN(chown, "f", 7, -1));
    OK(lchown("f", -1, 8));
    OK(fchown(file, 70000, 9));
    OK(fchownat(file, "", 0, 0, AT_EMPTY_PATH));
    OK(PLAIN(link, "f", "hard"));
    OK(syscall(SYS_linkat, AT_FDCWD, "f", dir, "hard", 0));
    OK(PLAIN(symlink, "../text", "soft"));
    OK(syscall(SYS_symlinkat, "/text", dir, "soft"));
    OK(PLAIN(rename, "hard", "moved"));
    OK(syscall(SYS_renameat, AT_FDCWD, "moved", dir, "moved"));
    OK(syscall(SYS_renameat2, dir, "soft", AT_FDCWD, "soft", RENAME_EXCHANGE));
    OK(PLAIN(unlink, "./soft"));
    OK(syscall(SYS_unlinkat, dir, "moved", 0));
    OK(syscall(SYS_unlinkat, dir, "sub", AT_REMOVEDIR));
    FAILS(PLAIN(rmdir, "d"));
    FAILS(PLAIN(unlink, "absent"));
}

static void reopen(int descriptor) {
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    OK(open(name, O_RDONLY));
}

static void nameless(char **args) {
    int gone = OK(creat("gone", 0600)), ends[2];
    OK(unlink("gone"));
    reopen(gone);
    reopen(OK(memfd_create("a/../b", 0)));
    OK(open(".", O_TMPFILE | O_WRONLY, 0600));
    OK(pipe(ends));
    reopen(OK(dup2(ends[0], 40)));
}

/* Goes down args[0] folders named "d", and makes a file there. */
static void deep(char **args) {
    for (int depth = atoi(args[0]); depth; depth--) {
        OK(mkdir("d", 0700));
        OK(chdir("d"));
    }
    OK(creat("leaf", 0600));
}

static void chrooted(char **args) {
    OK(mkdir("jail", 0755));
    OK(chroot("jail"));
    OK(chdir("/"));
    OK(creat("/inside", 0600));
    OK(unlink("/inside"));
}

static void ignore(int signal) {}

static void sandboxed(char **args) {
    OK(creat("secret", 0600));
    if (!fork()) {
        OK(syscall(SYS_setuid, 4242));
        FAILS(open("secret", O_RDONLY));
        _exit(0);
    }
    reap();
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    struct landlock_ruleset_attr rules = {.handled_access_fs = LANDLOCK_ACCESS_FS_WRITE_FILE};
    int ruleset = OK(syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0));
    OK(syscall(SYS_landlock_restrict_self, ruleset, 0));
    FAILS(open("secret", O_WRONLY));

    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unlinkat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EROFS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    signal(SIGSYS, ignore);
    OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
    FAILS(unlinkat(AT_FDCWD, "secret", 0));
    syscall(SYS_openat, AT_FDCWD, "secret", O_RDONLY);
}

/* The 32-bit entry from a 64-bit process, with rubbish in the upper half of a register. */
static void int80(char **args) {
#ifdef __x86_64__
    char *name = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    strcpy(name, "via-int80");
    long result, argument = (long)name | 0xdeadL << 32;
    asm volatile("int $0x80" : "=a"(result) : "a"(8), "b"(argument), "c"(0600) : "memory");
    asm volatile("int $0x80" : "=a"(result) : "a"(10), "b"(argument) : "memory");
#endif
}

int main(int argc, char **argv) {
    SCENE(opens);
    SCENE(changes);
    SCENE(nameless);
    SCENE(deep);
    SCENE(chrooted);
    SCENE(sandboxed);
    SCENE(int80);
    return 2;
}
