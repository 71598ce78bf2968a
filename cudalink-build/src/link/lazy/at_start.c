/* Opens FILES before `main`. A later dlopen of one of their names then finds the loaded file, and
   does not search. lazy.rs prepends the macros and open.c. */

__asm__(NOTE);

/* The audit looks for the list among the writable data. The pointer is volatile, so that the
   compiler leaves the list there. */
static char files[] = FILES;
static char *volatile list = files;

__attribute__((constructor)) static void open_at_start(void) {
    open_files(list);
    dlerror();
}
