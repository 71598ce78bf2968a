//! A Python extension that links the runtime and opens NVRTC, both from the wheels beside it.

#[pyo3::pymodule]
mod _native {
    use pyo3::exceptions::PyRuntimeError;
    use pyo3::prelude::*;

    unsafe extern "C" {
        safe fn cudaRuntimeGetVersion(version: &mut i32) -> i32;
    }

    #[pyfunction]
    fn runtime_version() -> PyResult<i32> {
        let mut version = 0;
        match cudaRuntimeGetVersion(&mut version) {
            0 => Ok(version),
            error => Err(PyRuntimeError::new_err(format!("CUDA error {error}"))),
        }
    }

    #[pyfunction]
    fn compile_kernel(source: &str) -> PyResult<String> {
        let ptx = cudarc::nvrtc::compile_ptx(source);
        ptx.map(|ptx| ptx.to_src()).map_err(|error| PyRuntimeError::new_err(error.to_string()))
    }
}
