/* Opens the files of a list. The list is a mark, and then a name and a fallback path for each file.
   Each of these ends in a NUL, and an empty name ends the list. */
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

static const char *next_text(const char *text) { return text + strlen(text) + 1; }
static const char *next_file(const char *name) { return next_text(next_text(name)); }

static void *open_file(const char *name) {
    const char *fallback = next_text(name);
    void *handle = dlopen(name, RTLD_LAZY);
    return handle || !*fallback ? handle : dlopen(fallback, RTLD_LAZY);
}

/* Returns the handle of the last file, or NULL with the reason in dlerror(). A file may need a later
   one, so the list is tried again for as long as more of its files open. */
static void *open_files(const char *list) {
    for (int opened_before = 0;;) {
        void *handle = NULL;
        int count = 0, opened = 0;
        for (const char *name = next_text(list); *name; name = next_file(name)) {
            handle = open_file(name);
            opened += handle != NULL;
            count++;
        }
        if (opened == count || opened <= opened_before) return handle;
        opened_before = opened;
    }
}
