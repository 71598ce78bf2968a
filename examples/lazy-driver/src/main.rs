//! Links the driver, and still starts on a machine that has none.

use std::ffi::{CStr, c_char};

unsafe extern "C" {
    safe fn cuDriverGetVersion(version: &mut i32) -> i32;
    safe fn cuGetErrorString(error: i32, text: &mut *const c_char) -> i32;
}

fn driver_version() -> Result<i32, String> {
    let (mut version, mut text) = (0, c"unknown error".as_ptr());
    match cuDriverGetVersion(&mut version) {
        0 => Ok(version),
        error => {
            cuGetErrorString(error, &mut text);
            // SAFETY: the driver's error texts are static C strings.
            Err(format!("error {error}: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy()))
        }
    }
}

fn main() {
    match driver_version() {
        Ok(version) => println!("the driver supports CUDA {}", version / 1000),
        Err(error) => println!("using the CPU, after {error}"),
    }
}

#[test]
fn a_call_gives_a_version_or_a_cuda_error() {
    assert!(driver_version().map_or_else(|error| error.starts_with("error 100"), |v| v >= 11_000));
}
