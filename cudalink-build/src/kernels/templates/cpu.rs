/// Where the kernels run: `cuda` or `cpu`.
#[allow(dead_code)]
pub const CONTEXT: &str = "cpu";

#[allow(dead_code)]
mod cudalink_context {
    use ::core::ffi::c_void;

    /// By this text, `cargo cudalink audit` tells that a file cannot use a GPU.
    #[used]
    static MARK: &str = "cudalink: kernels in the CPU context";

    const OUT_OF_MEMORY: i32 = 2;

    unsafe extern "C" {
        safe fn malloc(bytes: usize) -> *mut c_void;
        pub(super) fn free(start: *mut c_void);
    }

    pub(super) fn synchronize() -> i32 {
        0
    }

    pub(super) fn allocate(start: &mut *mut c_void, bytes: usize) -> i32 {
        *start = malloc(bytes);
        if start.is_null() { OUT_OF_MEMORY } else { 0 }
    }

    pub(super) unsafe fn copy(to: *mut c_void, from: *const c_void, bytes: usize) -> i32 {
        // SAFETY: as the caller promises.
        unsafe { to.copy_from(from, bytes) };
        0
    }

    pub(super) fn describe(error: i32) -> &'static str {
        if error == OUT_OF_MEMORY { "out of memory" } else { "invalid configuration argument" }
    }
}
