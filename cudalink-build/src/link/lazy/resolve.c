/* Looks up a function at its first call, and stores the address in the function's slot. Racing
   threads store the same address, so no lock is needed. lazy.rs prepends open.c, and appends a
   LIBRARY for each library. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The driver and the runtime use the same numbers. */
enum { SUCCESS = 0, ERROR_NO_DEVICE = 100, ERROR_NOT_FOUND = 500 };

/* The status with which the loader ends a program that lacks a library or a function. */
enum { LOADER_STATUS = 127 };

enum kind { DRIVER, RUNTIME, OTHER };

struct library {
    /* NULL before the first call, and then a handle from dlopen or ABSENT. */
    void *handle;
    enum kind kind;
    char files[];
};
#define ABSENT ((void *)-1)

#define LIBRARY(symbol, library_kind, list)                                              \
    __attribute__((weak, visibility("hidden"), section(".data." #symbol))) struct {      \
        void *handle;                                                                    \
        enum kind kind;                                                                  \
        char files[sizeof list];                                                         \
    } symbol = {NULL, library_kind, list};

struct slot {
    void *function;
    struct library *library;
    /* A mark, the library's name and the function's name, with spaces between them. */
    char description[];
};

/* What stands in for the functions of an absent driver or runtime. */

static int no_device(void) { return ERROR_NO_DEVICE; }
static int too_old_driver(void) { return ERROR_NOT_FOUND; }

static int device_count(int *count) {
    if (count) *count = 0;
    return ERROR_NO_DEVICE;
}

/* The real driver also leaves the text NULL for a number that it cannot describe. */
static int describe(int error, const char **text, const char *success, const char *no_device) {
    *text = error == SUCCESS ? success : error == ERROR_NO_DEVICE ? no_device : NULL;
    return *text ? SUCCESS : ERROR_NO_DEVICE;
}

static int driver_error_name(int error, const char **text) {
    return describe(error, text, "CUDA_SUCCESS", "CUDA_ERROR_NO_DEVICE");
}

static int driver_error_string(int error, const char **text) {
    return describe(error, text, "no error", "no CUDA driver is installed (libcuda.so.1 was not found)");
}

static const char *runtime_error_name(int error) {
    return error == SUCCESS ? "cudaSuccess" : error == ERROR_NO_DEVICE ? "cudaErrorNoDevice" : "unrecognized error code";
}

static const char *runtime_error_string(int error) {
    if (error == ERROR_NO_DEVICE) return "no CUDA runtime is installed (libcudart was not found)";
    return error == SUCCESS ? "no error" : "unrecognized error code";
}

/* cudaCreateChannelDesc only puts its arguments into a struct. */
struct channel { int x, y, z, w, format; };
static struct channel channel(int x, int y, int z, int w, int format) {
    return (struct channel){x, y, z, w, format};
}

/* nvcc's code registers each file's kernels before `main`, and only passes the result on to the
   runtime's other functions. */
static void **register_kernels(void) {
    static void *unused;
    return &unused;
}

static char module_is_not_ready(void) { return 0; }

/* All other functions of the two return an error's number, or nothing. */
static void *stand_in(const char *name) {
    if (!strcmp(name, "cuGetErrorName")) return (void *)driver_error_name;
    if (!strcmp(name, "cuGetErrorString")) return (void *)driver_error_string;
    if (!strcmp(name, "cudaGetErrorName")) return (void *)runtime_error_name;
    if (!strcmp(name, "cudaGetErrorString")) return (void *)runtime_error_string;
    if (!strcmp(name, "cudaGetDeviceCount")) return (void *)device_count;
    if (!strcmp(name, "cudaCreateChannelDesc")) return (void *)channel;
    if (!strcmp(name, "__cudaRegisterFatBinary")) return (void *)register_kernels;
    if (!strcmp(name, "__cudaInitModule")) return (void *)module_is_not_ready;
    return (void *)no_device;
}

static void end_program(const struct library *library, const char *function, const char *problem) {
    const char *name = next_text(library->files);
    while (*next_file(name)) name = next_file(name);

    const char *reason = dlerror();
    fprintf(stderr, "error: this program calls %s, but %s %s: %s\n", function, name, problem,
            reason ? reason : "no reason is known");
    _exit(LOADER_STATUS);
}

/* The first answer holds for the whole run, so that stand-ins and real functions never mix. */
static void *handle_of(struct library *library, const char *function) {
    void *known = __atomic_load_n(&library->handle, __ATOMIC_ACQUIRE);
    if (known) return known;

    void *handle = open_files(library->files);
    if (!handle && library->kind == OTHER) end_program(library, function, "cannot be loaded");
    if (!handle) handle = ABSENT;
    return __atomic_compare_exchange_n(&library->handle, &known, handle, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
        ? handle : known;
}

__attribute__((weak, visibility("hidden"))) void *cudalink_lazy_resolve(struct slot *slot) {
    int callers_errno = errno;
    const char *name = strrchr(slot->description, ' ') + 1;

    void *handle = handle_of(slot->library, name);
    void *function = handle == ABSENT ? stand_in(name) : dlsym(handle, name);
    if (!function && slot->library->kind != DRIVER) end_program(slot->library, name, "lacks it");
    if (!function) function = (void *)too_old_driver;

    __atomic_store_n(&slot->function, function, __ATOMIC_RELEASE);
    errno = callers_errno;
    return function;
}

