// ThreadSanitizer starts a thread of its own in the child of a process that has one thread, and
// the kernel lets no process with two enter a user namespace. So such a fork goes straight to libc:
// with no other thread, the sanitizer holds no lock and has nothing to be told. Linked with
// --wrap=fork.
#include <sys/single_threaded.h>
#include <sys/types.h>

extern "C" {
pid_t __fork();
pid_t __real_fork();
pid_t __wrap_fork() { return __libc_single_threaded != 0 ? __fork() : __real_fork(); }
}
