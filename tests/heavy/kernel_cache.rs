//! What is compiled again, and what is not.

use crate::prelude::*;

const FILES: [(&str, &str); 3] = [
    (
        "k/a.cu",
        "#include <cudalink.h>\n#include \"value.h\"\nCUDALINK_FUNC int a() { return VALUE; }",
    ),
    ("k/b.cu", "#include <cudalink.h>\nCUDALINK_FUNC int b() { return 10; }"),
    ("inc/value.h", "#define VALUE 1"),
];

const KEYS: &str = "sources = [\"k/a.cu\", \"k/b.cu\"]\ninclude = [\"inc\"]";

const PRINT: &str = r#"println!("sum {}", a() + b());"#;

fn clean(project: &Project) {
    project.cargo(&["clean", "-p", &project.name]).ok();
}

fn with_nvcc() -> Sandbox {
    Sandbox::new().with_venv(&NVCC_13)
}

/// A crate with these keys in its kernels table, and `main` in a scope with the generated items.
fn kernels(sandbox: &Sandbox, keys: &str, files: &[(&str, &str)], main: &str) -> Project {
    let project = sandbox.project(&format!("[package.metadata.cudalink.kernels]\n{keys}"), "empty");
    files.iter().for_each(|(name, text)| project.write(name, text));
    let items = r#"include!(concat!(env!("OUT_DIR"), "/cudalink_kernels.rs"));"#;
    project.write("src/main.rs", format!("#![deny(warnings)]\n{items}\n#[allow(unused_unsafe)]\nfn main() {{ unsafe {{ {main} }} }}"));
    project
}

#[test]
fn ccache_is_used_where_it_is_configured() {
    let sandbox = with_nvcc();
    let project = kernels(
        &sandbox.with("CXX", "ccache g++").with("CCACHE_DIR", sandbox.path("ccache")),
        KEYS,
        &FILES,
        PRINT,
    );
    for _ in 0..2 {
        clean(&project);
        project.run_bare().says("sum 11");
    }
    // Whether a hit is direct or preprocessed depends on how new the files are; these count both.
    let stats = project.command("ccache").arg("--print-stats").run().ok();
    stats.says("local_storage_miss\t2").says("local_storage_hit\t2");
}
