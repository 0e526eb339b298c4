// The linker cannot leave a thread-local variable unresolved, so this stands in for Protobuf's one.
.section __DATA,__thread_vars,thread_local_variables
.globl __ZN6google8protobuf8internal15ThreadSafeArena13thread_cache_E
__ZN6google8protobuf8internal15ThreadSafeArena13thread_cache_E:
.quad __tlv_bootstrap, 0, storage
.tbss storage, 64, 6
