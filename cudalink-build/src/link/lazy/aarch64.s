.section .note.GNU-stack,"",%progbits

.macro trampoline slot
    adrp x9, \slot
    add x9, x9, :lo12:\slot
    b .Ldispatch
.endm

/* Jumps to the function of the slot in x9, with the caller's arguments untouched. */
.text
.balign 4
.Ldispatch:
    ldar x16, [x9]
    cbz x16, 1f
    br x16
1:  stp x29, x30, [sp, -144]!
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    str x\n, [sp, 16 + 8*\n]
    str d\n, [sp, 80 + 8*\n]
    .endr
    mov x0, x9
    bl cudalink_resolve
    mov x16, x0
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ldr x\n, [sp, 16 + 8*\n]
    ldr d\n, [sp, 80 + 8*\n]
    .endr
    ldp x29, x30, [sp], 144
    br x16
