/* File and socket calls made through io_uring, with no library in between. */
#include "common.h"
#include <linux/io_uring.h>

static int ring;
static char *queues;
static struct io_uring_params layout;
static struct io_uring_sqe *entries;

#define AT(offset) ((volatile unsigned *)(queues + (offset)))
#define TEXT(string) ((unsigned long)(string))

static void set_up(unsigned flags) {
    layout.flags = flags;
    ring = OK(syscall(SYS_io_uring_setup, 8, &layout));
    int protection = PROT_READ | PROT_WRITE;
    queues = (char *)OK(mmap(0, 4096, protection, MAP_SHARED, ring, IORING_OFF_SQ_RING));
    entries = (void *)OK(mmap(0, 512, protection, MAP_SHARED, ring, IORING_OFF_SQES));
}

static void queue(struct io_uring_sqe entry) {
    unsigned tail = *AT(layout.sq_off.tail), slot = 7 - tail % 8;
    entries[slot] = entry;
    AT(layout.sq_off.array)[tail % 8] = slot;
    __sync_synchronize();
    *AT(layout.sq_off.tail) = tail + 1;
}

/* Submits what is queued, and returns the result of the last of `count` completions. */
static int await(int count) {
    OK(syscall(SYS_io_uring_enter, ring, 8, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0));
    unsigned head = *AT(layout.cq_off.head) + count;
    while (*AT(layout.cq_off.tail) != head)
        syscall(SYS_io_uring_enter, ring, 0, count, IORING_ENTER_GETEVENTS, NULL, 0);
    int result = ((struct io_uring_cqe *)(queues + layout.cq_off.cqes))[(head - 1) % 16].res;
    *AT(layout.cq_off.head) = head;
    return result;
}

#define QUEUE(operation, ...) queue((struct io_uring_sqe){.opcode = IORING_OP_##operation, __VA_ARGS__})
#define RUN(...) (QUEUE(__VA_ARGS__, .flags = flags), await(1))

/* args[0] says who does the work: the submitter, a "worker" thread or the "poller" thread. */
static void calls(char **args) {
    int flags = strcmp(args[0], "worker") ? 0 : IOSQE_ASYNC, here = AT_FDCWD;
    set_up(strcmp(args[0], "poller") ? 0 : IORING_SETUP_SQPOLL);
    RUN(MKDIRAT, .fd = here, .addr = TEXT("d"), .len = 0755);
    int dir = RUN(OPENAT, .fd = here, .addr = TEXT("d"), .open_flags = O_DIRECTORY);
    int file = RUN(OPENAT, .fd = dir, .addr = TEXT("../f"), .open_flags = O_WRONLY | O_CREAT);
    RUN(OPENAT, .fd = dir, .addr = TEXT("absent"));
    RUN(WRITE, .fd = file, .addr = TEXT("x"), .len = 1);
    RUN(WRITE, .fd = file, .addr = TEXT("y"), .len = 1);
    RUN(RENAMEAT, .fd = here, .addr = TEXT("f"), .len = dir, .addr2 = TEXT("g"));
    RUN(LINKAT, .fd = dir, .addr = TEXT("g"), .len = here, .addr2 = TEXT("hard"));
    RUN(SYMLINKAT, .fd = dir, .addr = TEXT("g"), .addr2 = TEXT("soft"));
    RUN(UNLINKAT, .fd = dir, .addr = TEXT("g"));
    RUN(UNLINKAT, .fd = here, .addr = TEXT("d"), .unlink_flags = AT_REMOVEDIR);

    struct sockaddr_in open = loopback(7001), closed = loopback(7002);
    int server = OK(socket(AF_INET, SOCK_STREAM, 0));
    OK(bind(server, ADDRESS(open)));
    OK(listen(server, 1));
    RUN(CONNECT, .fd = socket(AF_INET, SOCK_STREAM, 0), .addr = TEXT(&open), .off = sizeof open);
    RUN(CONNECT, .fd = socket(AF_INET, SOCK_STREAM, 0), .addr = TEXT(&closed), .off = sizeof open);
}

/* Opens that leave no completion, or no descriptor, to look at. */
static void evasions(char **args) {
    int here = AT_FDCWD, slots[] = {-1};
    set_up(0);
    OK(syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, slots, 1));
    QUEUE(OPENAT, .fd = here, .addr = TEXT("direct"), .file_index = 1);
    await(1);
    int next = OK(dup(0));
    OK(close(next));
    QUEUE(OPENAT, .fd = here, .addr = TEXT("closed"), .flags = IOSQE_IO_LINK);
    QUEUE(CLOSE, .fd = next, .flags = IOSQE_IO_LINK);
    QUEUE(OPENAT, .fd = here, .addr = TEXT("reused"));
    await(3);
    QUEUE(OPENAT, .fd = here, .addr = TEXT("silent"), .flags = IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK);
    QUEUE(NOP);
    await(1);
}

int main(int argc, char **argv) {
    SCENE(calls);
    SCENE(evasions);
    return 2;
}
