//! A wrapper with no build script.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

/// The error is NVRTC's result code.
pub fn check(source: &CStr) -> Result<(), i32> {
    let mut program = null_mut();
    // SAFETY: the source outlives the program, which is destroyed once.
    let status = unsafe {
        compiler_sys::nvrtcCreateProgram(&mut program, source.as_ptr(), null(), 0, null(), null());
        let status = compiler_sys::nvrtcCompileProgram(program, 0, null());
        compiler_sys::nvrtcDestroyProgram(&mut program);
        status
    };
    if status == 0 { Ok(()) } else { Err(status) }
}
