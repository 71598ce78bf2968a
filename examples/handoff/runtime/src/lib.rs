//! A safe wrapper between the bindings and the program.

pub fn major_version() -> Option<i32> {
    let mut version = 0;
    (runtime_sys::cudaRuntimeGetVersion(&mut version) == 0).then_some(version / 1000)
}
