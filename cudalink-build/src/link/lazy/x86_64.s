.section .note.GNU-stack,"",%progbits

.macro trampoline slot
    lea \slot(%rip), %r11
    jmp .Ldispatch
.endm

/* Jumps to the function of the slot in r11, with the caller's arguments untouched. */
.text
.Ldispatch:
    cmpq $0, (%r11)
    je 1f
    jmp *(%r11)
1:  .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
    push %\register
    .endr
    sub $64, %rsp
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\n, 8*\n(%rsp)
    .endr
    mov %r11, %rdi
    call cudalink_resolve
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq 8*\n(%rsp), %xmm\n
    .endr
    add $64, %rsp
    .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .endr
    jmp *%rax
