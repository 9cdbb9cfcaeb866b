"""How a function with clones asks which of them this x86-64 CPU can run."""

# What of each level speeds up compiled code. v3 goes without FMA, so it cannot round differently.
EXTENSIONS = {
    "v3": "popcnt,avx2,bmi,bmi2",
    "v4": "popcnt,avx2,bmi,bmi2,avx512f,avx512vl,avx512bw,avx512dq,avx512cd",
}
# Gives 1, with 2 for v3 and 4 for v4. It keeps all other registers, so that the usual path needs
# no frame. The tuner finds the last mask by its bytes, to make a binary take an older CPU's path.
ASK_THE_CPU = (
    "lea -128(%rsp), %rsp; push %rbx; push %rcx; push %rdx; push %rsi; mov $1, %esi;"
    "xor %eax, %eax; cpuid; cmp $7, %eax; jb 1f;"
    "mov $1, %eax; cpuid; not %ecx; test $0x18980201, %ecx; jnz 1f;"  # Up to AVX, and xgetbv.
    "mov $7, %eax; xor %ecx, %ecx; cpuid; not %ebx; xor %ecx, %ecx; xgetbv; not %eax;"
    "test $0x128, %ebx; jnz 1f; test $0x06, %al; jnz 1f; mov $3, %esi;"  # The kernel saves YMM.
    "test $0xd0030000, %ebx; jnz 1f; test $0xe0, %al; jnz 1f; mov $7, %esi;"  # And ZMM.
    "1: mov $0x57545407, %eax; and %esi, %eax;"
    "pop %rsi; pop %rdx; pop %rcx; pop %rbx; lea 128(%rsp), %rsp"
)
