/* Far more events than a small ring holds. */
#include "common.h"

static void nothing(char **args) {}

/* Tells the test where the flood has got to. It may stop the recorder before it answers. */
static void report(void) {
    char byte;
    write(1, "\n", 1);
    read(0, &byte, 1);
}

/* args[0] read-only opens, with one of each rarer event after every tenth of them. */
static void mixed(char **args) {
    int count = atoi(args[0]);
    struct sockaddr_un nowhere = {AF_UNIX, "/absent"};
    report();
    for (int index = 1; index <= count; index++) {
        close(OK(open("/", O_RDONLY)));
        if (index % (count / 10)) continue;
        close(OK(creat("written", 0600)));
        OK(unlink("written"));
        OK(setgid(0));
        FAILS(connect(OK(socket(AF_UNIX, SOCK_STREAM, 0)), ADDRESS(nowhere)));
        if (!fork()) OK(execl("/proc/self/exe", "flood", "nothing", NULL));
        reap();
    }
    report();
}

/* args[0] changes of a file. */
static void changes(char **args) {
    report();
    for (int count = atoi(args[0]); count; count--) OK(chmod(".", 0755));
    report();
}

int main(int argc, char **argv) {
    SCENE(nothing);
    SCENE(mixed);
    SCENE(changes);
    return 2;
}
