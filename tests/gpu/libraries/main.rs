//! Computes with the library that its argument names, which must come from the program's bundle.

#[path = "../kernels.rs"]
mod kernels;

use kernels::Buffer;
use std::error::Error;
use std::path::Path;

type Outcome = Result<(), Box<dyn Error>>;
type Operation = unsafe fn(*const f32, *const f32, *mut f32) -> i32;

/// How the names of the toolkit's and cuDNN's libraries start. The driver's have other names.
const BUNDLED: [&str; 5] = ["libcublas", "libcudart", "libcudnn", "libnvJitLink", "libnvrtc"];

fn main() -> Outcome {
    let weights = [1.0, 2.0, 3.0, 4.0];
    match std::env::args().nth(1).as_deref() {
        Some("cublas") => {
            let product = compute(kernels::multiply, &[5.0, 6.0, 7.0, 8.0], &weights)?;
            assert_eq!(product, [19.0, 22.0, 43.0, 50.0]);
        }
        Some("cudnn") => {
            let image = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
            assert_eq!(compute(kernels::correlate, &image, &weights)?, [37.0, 47.0, 67.0, 77.0]);
        }
        _ => return Err("name a library: cublas or cudnn".into()),
    }
    check_origin_of_libraries()
}

fn compute(operation: Operation, a: &[f32], b: &[f32]) -> Result<Vec<f32>, Box<dyn Error>> {
    let (a, b) = (Buffer::from_slice(a)?, Buffer::from_slice(b)?);
    let mut result = Buffer::from_slice(&[0.0; 4])?;

    // SAFETY: The callers pass as many values as the operation reads, and each writes four.
    match unsafe { operation(a.as_ptr(), b.as_ptr(), result.as_mut_ptr()) } {
        0 => Ok(result.to_vec()?),
        status => Err(format!("the library returned status {status}").into()),
    }
}

/// On a machine that has CUDA installed, the loader would make up for a library that a bundle lacks.
fn check_origin_of_libraries() -> Outcome {
    let program = std::env::current_exe()?;
    let bundle = program.ancestors().nth(2).ok_or("the program is in no bundle")?;

    for mapping in std::fs::read_to_string("/proc/self/maps")?.lines() {
        let Some(start) = mapping.find('/') else { continue };
        let path = Path::new(&mapping[start..]);
        let name = path.file_name().unwrap_or_default().to_string_lossy();

        if BUNDLED.iter().any(|prefix| name.starts_with(prefix)) && !path.starts_with(bundle) {
            return Err(format!("{} is not from the bundle", path.display()).into());
        }
    }
    Ok(())
}
