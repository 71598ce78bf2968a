// Linked into each build script. Before `main`, it replaces the process with the program that
// CUDALINK_EXEC_RUNNER names, which then starts the script again without that variable.
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

__attribute__((constructor(101))) static void cudalink_hand_over(void) {
    const char *runner = getenv("CUDALINK_EXEC_RUNNER");
    if (runner) {
        execl(runner, runner, (const char *)getauxval(AT_EXECFN), (char *)NULL);
        perror(runner);
        _exit(127);
    }
}
