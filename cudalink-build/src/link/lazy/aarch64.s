.macro trampoline slot
    adrp x9, \slot
    add x9, x9, :lo12:\slot
    b .Ldispatch
.endm

/* Jumps to the function of the slot in x9, with the caller's arguments untouched. x8 holds the
   address at which a large result is returned. */
.text
.balign 4
.Ldispatch:
    ldar x16, [x9]
    cbz x16, 1f
    br x16
1:  stp x29, x30, [sp, -224]!
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    str x\n, [sp, 16 + 8*\n]
    str q\n, [sp, 96 + 16*\n]
    .endr
    str x8, [sp, 80]
    mov x0, x9
    bl cudalink_lazy_resolve
    mov x16, x0
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ldr x\n, [sp, 16 + 8*\n]
    ldr q\n, [sp, 96 + 16*\n]
    .endr
    ldr x8, [sp, 80]
    ldp x29, x30, [sp], 224
    br x16
