/* Sets an environment variable to the toolkit's root before `main`, unless the user has set it.
   toolkit_default.rs prepends the definitions of the macros. */
#define _POSIX_C_SOURCE 200809L
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The audit searches the built file for these two strings. `set_default` reads the root from it through
   a volatile pointer, so that the compiler keeps both. */
static const char *volatile setting = MARK VARIABLE "=" ROOT "\0" DECLARED;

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
