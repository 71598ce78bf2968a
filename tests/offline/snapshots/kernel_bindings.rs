//! The Rust that is generated for kernels. With `DOCS_RS` it is generated without nvcc.

use super::app;
use super::directives::record_setup;
use crate::transcript::Transcript;
use cudalink_tests::Sandbox;

const SOURCE: &str = r#"#include <cudalink.h>

/// Adds a multiple of `x` to `y`.
template <typename T>
CUDALINK_KERNEL axpy(int n, T a, const T *x, T *y) {
    cudalink::parfor(n, [&](int i) { y[i] += a * x[i]; });
}

namespace demo {
CUDALINK_KERNEL fill(unsigned char *out, size_t type, bool flag, void *any) {}
}

CUDALINK_FUNC double half(long long value) { return value / 2.0; }
"#;

const PLAIN_SOURCE: &str = r#"extern "C" __global__ void axpy() {}"#;

const INSTANCES: &str = r#"instantiate = ["axpy<float>", "axpy<double>"]"#;

#[track_caller]
fn assert_bindings(sandbox: &Sandbox, source: &str, keys: &str, snapshot: &str) {
    let table = "[package.metadata.cudalink.kernels]\nsources = [\"kernels/*.cu\"]";
    let project = app(sandbox, &format!("{table}\n{keys}"));
    project.write("kernels/axpy.cu", source);

    let mut transcript = Transcript::new(sandbox);
    record_setup(&mut transcript, keys, &project);
    transcript.file("out/cudalink_kernels.rs");
    transcript.assert_matches(snapshot);
}

#[test]
fn cpu_context() {
    assert_bindings(
        &Sandbox::new(),
        SOURCE,
        &format!("context = \"cpu\"\n{INSTANCES}"),
        "bindings-cpu",
    );
}

#[test]
fn cuda_context() {
    assert_bindings(&Sandbox::new().with("DOCS_RS", "1"), SOURCE, INSTANCES, "bindings-cuda");
}

#[test]
fn ptx_constants() {
    assert_bindings(
        &Sandbox::new().with("DOCS_RS", "1"),
        PLAIN_SOURCE,
        r#"output = "ptx""#,
        "bindings-ptx",
    );
}

#[test]
fn fatbin_constants() {
    assert_bindings(
        &Sandbox::new().with("DOCS_RS", "1"),
        PLAIN_SOURCE,
        r#"output = "fatbin""#,
        "bindings-fatbin",
    );
}
