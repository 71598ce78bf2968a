//! Uses the driver through `driver = "lazy"`, so it starts on a machine that has none.
//!
//! `gpu` prints the first GPU's architecture. `ptx` and `fatbin` load a constant and run its kernel.

#[path = "../kernels.rs"]
mod kernels;

use std::ffi::{CStr, c_char, c_void};
use std::process::ExitCode;
use std::ptr::null_mut;

type Handle = *mut c_void;

const COMPUTE_CAPABILITY_MAJOR: i32 = 75;
const COMPUTE_CAPABILITY_MINOR: i32 = 76;

unsafe extern "C" {
    safe fn cuInit(flags: u32) -> i32;
    safe fn cuGetErrorString(error: i32, text: &mut *const c_char) -> i32;
    safe fn cuDeviceGet(device: &mut i32, ordinal: i32) -> i32;
    safe fn cuDeviceGetAttribute(value: &mut i32, attribute: i32, device: i32) -> i32;
    safe fn cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32) -> i32;
    safe fn cuMemAlloc_v2(address: &mut u64, bytes: usize) -> i32;
    fn cuCtxSetCurrent(context: Handle) -> i32;
    fn cuModuleLoadData(module: &mut Handle, image: *const c_void) -> i32;
    fn cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char) -> i32;
    fn cuMemcpyDtoH_v2(to: &mut i32, from: u64, bytes: usize) -> i32;
    // It has more arguments than fit in registers, which the lazy driver must pass on as they are.
    fn cuLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: Handle,
        arguments: *mut *mut u64,
        extra: Handle,
    ) -> i32;
}

fn main() -> ExitCode {
    let outcome = match std::env::args().nth(1).as_deref() {
        Some("gpu") => print_architecture(),
        Some("ptx") => run(kernels::ANSWER_PTX_CSTR.to_bytes_with_nul()),
        Some("fatbin") => run(fatbin::ANSWER_FATBIN),
        _ => Err("name a check: gpu, ptx or fatbin".to_owned()),
    };

    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn check(status: i32) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    let mut text = std::ptr::null();
    if cuGetErrorString(status, &mut text) != 0 {
        text = c"unknown error".as_ptr();
    }
    // SAFETY: The driver's error texts are static C strings.
    Err(format!("CUDA error {status}: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy()))
}

fn first_device() -> Result<i32, String> {
    let mut device = 0;
    check(cuInit(0))?;
    check(cuDeviceGet(&mut device, 0))?;
    Ok(device)
}

fn print_architecture() -> Result<(), String> {
    let (device, mut major, mut minor) = (first_device()?, 0, 0);
    check(cuDeviceGetAttribute(&mut major, COMPUTE_CAPABILITY_MAJOR, device))?;
    check(cuDeviceGetAttribute(&mut minor, COMPUTE_CAPABILITY_MINOR, device))?;
    println!("sm_{major}{minor}");
    Ok(())
}

fn run(image: &[u8]) -> Result<(), String> {
    let (mut context, mut module, mut kernel) = (null_mut(), null_mut(), null_mut());
    let (mut address, mut answer) = (0, 0);
    check(cuDevicePrimaryCtxRetain(&mut context, first_device()?))?;

    // SAFETY: The handles are the driver's own, and the kernel writes one `int` at `address`.
    unsafe {
        check(cuCtxSetCurrent(context))?;
        check(cuModuleLoadData(&mut module, image.as_ptr().cast()))?;
        check(cuModuleGetFunction(&mut kernel, module, c"answer".as_ptr()))?;
        check(cuMemAlloc_v2(&mut address, size_of::<i32>()))?;

        let mut arguments = [&raw mut address];
        let arguments = arguments.as_mut_ptr();
        check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, null_mut(), arguments, null_mut()))?;
        check(cuMemcpyDtoH_v2(&mut answer, address, size_of::<i32>()))?;
    }
    if answer == 42 { Ok(()) } else { Err(format!("the kernel wrote {answer}")) }
}
