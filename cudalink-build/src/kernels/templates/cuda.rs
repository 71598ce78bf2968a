/// Where the kernels run: `cuda` or `cpu`.
#[allow(dead_code)]
pub const CONTEXT: &str = "cuda";

#[allow(dead_code, clashing_extern_declarations)]
mod cudalink_context {
    use ::core::ffi::{CStr, c_char, c_void};

    unsafe extern "C" {
        #[link_name = "cudaDeviceSynchronize"]
        pub(super) safe fn synchronize() -> i32;
        #[link_name = "cudaMalloc"]
        pub(super) safe fn allocate(start: &mut *mut c_void, bytes: usize) -> i32;
        #[link_name = "cudaFree"]
        pub(super) fn free(start: *mut c_void) -> i32;
        fn cudaMemcpy(to: *mut c_void, from: *const c_void, bytes: usize, direction: i32) -> i32;
        fn cudaStreamSynchronize(stream: *mut c_void) -> i32;
        safe fn cudaGetErrorString(error: i32) -> *const c_char;
    }

    pub(super) unsafe fn copy(to: *mut c_void, from: *const c_void, bytes: usize) -> i32 {
        const AS_THE_POINTERS_SAY: i32 = 4;
        // SAFETY: as the caller promises.
        let status = unsafe { cudaMemcpy(to, from, bytes, AS_THE_POINTERS_SAY) };
        if status != 0 {
            return status;
        }

        // A copy to the device may still be under way on the default stream, for which a
        // non-blocking stream does not wait.
        // SAFETY: the null pointer names the default stream.
        unsafe { cudaStreamSynchronize(::core::ptr::null_mut()) }
    }

    pub(super) fn describe(error: i32) -> &'static str {
        // SAFETY: the runtime returns a static string for any number.
        unsafe { CStr::from_ptr(cudaGetErrorString(error)) }.to_str().unwrap_or_default()
    }
}
