/* Runs the constructors in `.ctors`, the forerunner of `.init_array`, unless something else has.
   Some of NVIDIA's archives list theirs there. GNU ld moves them to `.init_array`, but lld and mold
   leave them where nothing runs them.

   This object is linked before those archives, so its plain entry is the first of the list. Linkers
   put the entry with a priority last. The symbols are weak, because each static library of a
   program brings this object. */
typedef void (*constructor)(void);
#define SHARED __attribute__((weak, visibility("hidden")))

extern constructor __init_array_start[] SHARED, __init_array_end[] SHARED;

SHARED int cudalink_constructors_ran;
static void note_that_they_ran(void) { cudalink_constructors_ran = 1; }

SHARED __attribute__((section(".ctors"))) constructor cudalink_first_constructor = note_that_they_ran;
SHARED __attribute__((section(".ctors.65535"))) constructor cudalink_last_constructor = note_that_they_ran;

/* The audit looks for this string. */
static const char *volatile mark = MARK;

__attribute__((constructor)) static void run_old_constructors(void) {
    /* They are volatile, because the compiler must not reason about pointers to separate objects. */
    constructor *volatile first = &cudalink_first_constructor, *volatile entry = &cudalink_last_constructor;
    int were_moved = first >= __init_array_start && first < __init_array_end;
    if (!mark || were_moved || cudalink_constructors_ran) return;

    /* The list runs backwards. */
    for (; entry > first; entry = entry - 1) (*entry)();
}
