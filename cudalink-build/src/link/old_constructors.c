/* Runs the constructors in `.ctors`, the forerunner of `.init_array`, unless something else has.
   Some of NVIDIA's archives list theirs there. GNU ld moves them to `.init_array`, but lld and mold
   leave them where nothing runs them.

   The list runs backwards. Its last entry is the one with a priority below. Its start is not marked,
   so a copy of this object is linked on each side of the archives: linkers differ in which comes
   first. Each copy goes on through the list as far as its own entry. */
typedef void (*constructor)(void);
#define SHARED __attribute__((weak, visibility("hidden")))

extern constructor __init_array_start[] SHARED, __init_array_end[] SHARED;

/* An old toolchain's start-up code runs the list by itself, and so calls this. */
SHARED int cudalink_toolchain_runs_constructors;
static void note_the_toolchain(void) { cudalink_toolchain_runs_constructors = 1; }
static void do_nothing(void) {}

SHARED __attribute__((section(".ctors.65535"))) constructor cudalink_last_constructor = note_the_toolchain;
static __attribute__((used, section(".ctors"))) constructor own_entry = do_nothing;

/* The entry that ran most recently. The pointers are volatile, because the compiler must not reason
   about pointers to separate objects. */
SHARED constructor *volatile cudalink_current_constructor = &cudalink_last_constructor;
static constructor *volatile own = &own_entry;

/* The audit looks for this string. */
static const char *volatile mark = MARK;

__attribute__((constructor)) static void run_old_constructors(void) {
    int were_moved = own >= __init_array_start && own < __init_array_end;
    if (!mark || were_moved || cudalink_toolchain_runs_constructors) return;

    while (cudalink_current_constructor > own) {
        cudalink_current_constructor = cudalink_current_constructor - 1;
        (*cudalink_current_constructor)();
    }
    /* The loop may have met another copy's `note_the_toolchain`. */
    cudalink_toolchain_runs_constructors = 0;
}
