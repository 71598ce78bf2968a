//! Crates with kernels.

use crate::packages::NVCC_13;
use crate::{Project, Sandbox};

pub const NOTHING: (&str, &str) = ("k.cu", "#include <cudalink.h>\nCUDALINK_KERNEL nothing() {}");
pub const LAUNCH_NOTHING: &str = r#"println!("{CONTEXT} {:?}", nothing(Launch::threads(1)));"#;

/// Two sources, of which one includes a header. With [`SUM_KEYS`], [`PRINT_SUM`] prints 11.
pub const SUM_FILES: [(&str, &str); 3] = [
    (
        "k/a.cu",
        "#include <cudalink.h>\n#include \"value.h\"\nCUDALINK_FUNC int a() { return VALUE; }",
    ),
    ("k/b.cu", "#include <cudalink.h>\nCUDALINK_FUNC int b() { return 10; }"),
    ("inc/value.h", "#define VALUE 1"),
];
pub const SUM_KEYS: &str = "sources = [\"k/a.cu\", \"k/b.cu\"]\ninclude = [\"inc\"]";
pub const PRINT_SUM: &str = r#"println!("sum {}", a() + b());"#;

const MAIN_TEMPLATE: &str = r#"#![deny(warnings)]
include!(concat!(env!("OUT_DIR"), "/cudalink_kernels.rs"));
#[allow(unused_unsafe)]
fn main() { unsafe { BODY } }"#;

pub fn with_nvcc() -> Sandbox {
    Sandbox::new().with_venv(&NVCC_13)
}

/// A crate with these keys in its `kernels` table, these files, and this body of `main`.
pub fn kernels(sandbox: &Sandbox, keys: &str, files: &[(&str, &str)], main: &str) -> Project {
    let project = sandbox.project(&format!("[package.metadata.cudalink.kernels]\n{keys}"), "empty");
    for (name, text) in files {
        project.write(name, text);
    }
    project.write("src/main.rs", MAIN_TEMPLATE.replace("BODY", main));
    project
}

pub fn clean(project: &Project) {
    project.cargo(&["clean", "-p", &project.name]).ok();
}
