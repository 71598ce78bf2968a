/* Gives a variable the toolkit's root before `main`, unless the user has set the variable.
   The lines above define VARIABLE, ROOT, MARK and SHIPPED_ROOT. */
#define _POSIX_C_SOURCE 200809L
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The audit reads this text. The root is taken from it, so that the compiler keeps all of it. */
static const char *volatile setting = MARK VARIABLE "=" ROOT;

__attribute__((constructor)) static void set_default(void) {
    static const char suffix[] = "/" SHIPPED_ROOT;
    const char *root = strchr(setting, '=') + 1;

    char program[4096] = {0};
    if (readlink("/proc/self/exe", program, sizeof program - sizeof suffix) > 0) {
        memcpy(strrchr(program, '/'), suffix, sizeof suffix);
        if (access(program, F_OK) == 0) root = program;
    }
    setenv(VARIABLE, root, 0);
}
