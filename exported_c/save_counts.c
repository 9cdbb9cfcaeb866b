/* Linked into GCC's training builds, which by themselves save their counts only in exit(). */

#undef _GNU_SOURCE
#define _GNU_SOURCE
#include <signal.h>
#include <unistd.h>

#define OURS __attribute__((weak, visibility("hidden")))

void __gcov_dump(void), __gcov_reset(void);
void __real__exit(int), __real__Exit(int), __real_quick_exit(int);
int __real_raise(int), __real_kill(pid_t, int);
int pthread_atfork(void (*)(void), void (*)(void), void (*)(void));

static const int ENDINGS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
/* A child of vfork shares its parent's counts, and must leave them alone. */
static pid_t owner;

static void save(void) {
    if (getpid() == owner)
        __gcov_dump();
}

static void save_if_fatal(int number) {
    struct sigaction now;
    unsigned i;
    for (i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++)
        if (number == ENDINGS[i] && !sigaction(number, 0, &now) && now.sa_handler == SIG_DFL)
            save();
    if (number == SIGKILL)
        save();
}

static void save_and_end(int number) {
    save();
    signal(number, SIG_DFL);
    __real_raise(number);
}

/* The parent saves what was counted before the fork. */
static void start_child(void) {
    owner = getpid();
    __gcov_reset();
}

static void replace_handlers(void (*old)(int), void (*replacement)(int)) {
    struct sigaction now;
    unsigned i;
    for (i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++)
        if (!sigaction(ENDINGS[i], 0, &now) && now.sa_handler == old)
            signal(ENDINGS[i], replacement);
}

__attribute__((constructor)) static void start(void) {
    owner = getpid();
    pthread_atfork(0, 0, start_child);
    replace_handlers(SIG_DFL, save_and_end);
}

/* A library may be unloaded. */
__attribute__((destructor)) static void finish(void) { replace_handlers(save_and_end, SIG_DFL); }

OURS void __wrap__exit(int status) { save(), __real__exit(status); }
OURS void __wrap__Exit(int status) { save(), __real__Exit(status); }
OURS void __wrap_quick_exit(int status) { save(), __real_quick_exit(status); }
OURS int __wrap_raise(int number) { return save_if_fatal(number), __real_raise(number); }

OURS int __wrap_kill(pid_t process, int number) {
    if (process == getpid())
        save_if_fatal(number);
    return __real_kill(process, number);
}
