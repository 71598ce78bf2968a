//! What each CUDA release asks of the GPU and the driver.

/// The CUDA majors that the catalog has facts about. Later ones are accepted too.
pub const KNOWN_MAJORS: [u32; 3] = [11, 12, 13];

/// From this major on, the toolkit's wheels have no `-cuNN` suffix and share one `nvidia/cuNN`
/// directory.
pub const FIRST_MERGED_WHEELS: u32 = 13;

/// The first major whose wheels have nvcc.
pub const FIRST_WHEELS_WITH_NVCC: u32 = 13;

/// A smaller number is no driver version, but perhaps a CUDA release or a soname number.
pub const LOWEST_DRIVER_BRANCH: u32 = 100;

/// GPUs before this one lack atomics and half precision that ordinary kernels use.
pub const OLDEST_GPU_BY_DEFAULT: u32 = 70;

/// The oldest GPU that a major supports, as the number in `sm_75`.
pub fn oldest_gpu(cuda_major: u32) -> u32 {
    match cuda_major {
        ..=11 => 35,
        12 => 50,
        _ => 75,
    }
}

/// Each major with the oldest driver that runs it.
const DRIVER_FLOORS: [(u32, u32); 3] = [(11, 450), (12, 525), (13, 580)];

/// Each PTX version, times ten, with the driver branch of the release that introduced it.
#[rustfmt::skip]
const PTX_FLOORS: [(u32, u32); 20] = [
    (70, 450), (71, 455), (72, 460), (73, 465), (74, 470), (75, 495), (76, 510), (77, 515),
    (78, 520), (80, 525), (81, 530), (82, 535), (83, 545), (84, 550), (85, 555), (87, 570),
    (88, 575), (90, 580), (91, 590), (92, 595),
];

/// The driver of the newest entry up to `wanted`. For something newer than any entry, that is a
/// lower bound.
fn floor(table: &[(u32, u32)], wanted: u32) -> u32 {
    table.iter().rev().find(|(known, _)| *known <= wanted).map_or(0, |(_, driver)| *driver)
}

/// The oldest driver branch that runs a CUDA major.
pub fn oldest_driver(cuda_major: u32) -> u32 {
    floor(&DRIVER_FLOORS, cuda_major)
}

/// The oldest driver branch that compiles a version of PTX.
pub fn oldest_driver_for_ptx((major, minor): (u32, u32)) -> u32 {
    floor(&PTX_FLOORS, major.saturating_mul(10).saturating_add(minor.min(9)))
}

/// The newest major that a driver is known to run.
pub fn newest_major_for(driver: u32) -> Option<u32> {
    DRIVER_FLOORS.iter().rev().find(|(_, floor)| *floor <= driver).map(|(major, _)| *major)
}
