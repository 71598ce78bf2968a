//! Bindings to NVRTC. Only this crate uses cudalink, and every dependent finds the library.

use std::ffi::{c_char, c_void};

pub type Program = *mut c_void;
pub type Texts = *const *const c_char;

unsafe extern "C" {
    pub fn nvrtcCreateProgram(
        program: &mut Program,
        source: *const c_char,
        name: *const c_char,
        header_count: i32,
        headers: Texts,
        header_names: Texts,
    ) -> i32;
    pub fn nvrtcCompileProgram(program: Program, option_count: i32, options: Texts) -> i32;
    pub fn nvrtcDestroyProgram(program: &mut Program) -> i32;
}
