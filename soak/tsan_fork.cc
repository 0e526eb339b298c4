// ThreadSanitizer starts a thread of its own in the child of a process that has one thread, and
// the kernel lets no process with two enter a user namespace. So such a fork skips the sanitizer's
// handlers: with no other thread, it holds no lock and has nothing to be told. Linked with
// --wrap=fork.
#include <sys/single_threaded.h>
#include <unistd.h>

extern "C" {
pid_t __real_fork();
pid_t __wrap_fork() { return __libc_single_threaded != 0 ? _Fork() : __real_fork(); }
}
