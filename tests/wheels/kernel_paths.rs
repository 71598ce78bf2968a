//! Kernels in directories with unusual names.

use crate::prelude::*;

const KEYS: [&str; 3] = ["device-link = true", "output = 'ptx'", "context = 'cpu'"];

/// Runs the build script of a package in `dir`, which holds its `OUT_DIR` too.
fn set_up_in(sandbox: &Sandbox, dir: &str, key: &str) -> Run {
    let source = "#include <cudalink.h>\n#include \"value.h\"\nstatic_assert(VALUE == 1);";
    let files = [("k.cu", source), ("b/value.h", "#define VALUE 1"), ("a/value.h", "#error")];
    let keys = format!("sources = ['k.cu']\ninclude = ['b', 'a']\n{key}");

    let mut project = kernels(sandbox, &keys, &files, "");
    copy_tree(&project.dir, &sandbox.path(dir));
    project.dir = sandbox.path(dir);
    project.run_setup_for("x86_64-unknown-linux-gnu", &project.dir.join("target/out"))
}

#[test]
fn punctuation_in_a_path_is_only_text() {
    let sandbox = with_nvcc();

    for dir in ["Bob's crates, old", r"a b,c;d&(e)=%f#!*[g]\hé"] {
        for key in KEYS {
            set_up_in(&sandbox, dir, key).ok().never_says("cargo::warning");
        }
    }
}

#[test]
fn a_toolkit_may_have_an_apostrophe_in_its_path() {
    let sandbox = Sandbox::new();
    for package in NVCC_13 {
        link_tree(&wheel(package), &sandbox.path("Bob's site"));
    }

    let sandbox = sandbox.with("CUDALINK_ROOT", sandbox.path("Bob's site"));
    set_up_in(&sandbox, "plain", KEYS[0]).ok().never_says("cargo::warning");
}

#[test]
fn a_path_that_a_compiler_would_misread_is_refused_by_name() {
    let sandbox = with_nvcc();
    let is_refused = |dir, key, shown: &str| {
        set_up_in(&sandbox, dir, key)
            .refuses(1, "cannot compile kernels with the path")
            .logs(shown);
    };

    for dir in ["a$HOME", "a`id`", r"a\\b"] {
        is_refused(dir, KEYS[0], dir);
        set_up_in(&sandbox, dir, "context = 'cpu'").ok();
    }
    for key in KEYS {
        is_refused("a\"b", key, "a\"b");
        is_refused("a\ncargo::warning=b", key, r"a\ncargo::warning=b");
    }
}
