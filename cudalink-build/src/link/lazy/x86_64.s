.macro trampoline slot
    lea \slot(%rip), %r11
    jmp .Ldispatch
.endm

/* Jumps to the function of the slot in r11, with the caller's arguments untouched. rax holds the
   number of vector arguments in a variadic call. */
.text
.Ldispatch:
    cmpq $0, (%r11)
    je 1f
    jmp *(%r11)
1:  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .endr
    sub $128, %rsp
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 16*\n(%rsp)
    .endr
    mov %r11, %rdi
    call cudalink_lazy_resolve
    mov %rax, %r11
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16*\n(%rsp), %xmm\n
    .endr
    add $128, %rsp
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .endr
    jmp *%r11
