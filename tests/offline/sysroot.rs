//! Auditing for a machine other than this one.

use crate::prelude::*;

#[test]
fn the_images_own_libraries_are_the_ones_judged() {
    let sandbox = Sandbox::new();
    let image = minimal_root(&sandbox);
    let app = sandbox.compiler("c++").program(
        "app",
        "#include <string>\nint main() { return std::string(\"\").size(); }",
        &["-Wl,--as-needed", "-static-libgcc"],
    );
    let audit = || sandbox.audit(&app, &["--sysroot", text(&image)]);
    audit().has("error[missing-library]", "libstdc++.so.6");
    let versions = sandbox.write("versions", "GLIBCXX_3.4 { global: *; };");
    sandbox.cc().library(
        "image/usr/lib/libstdc++.so.6",
        DEFINE_F,
        &[&format!("-Wl,--version-script={}", text(&versions))],
    );
    audit().has("error[missing-version]", "GLIBCXX_3.4.21");
    fs::remove_dir_all(image.join("lib64")).unwrap();
    audit().has("error[missing-library]", "names the loader");
    sandbox.cudalink(&["audit", "app", "--sysroot", "absent"]).exits(2).logs("is not a directory");
}

#[test]
fn a_static_executable_passes_with_a_note() {
    let sandbox = Sandbox::new();
    for flag in ["-static", "-static-pie"] {
        sandbox
            .audit(&sandbox.cc().program("app", MAIN, &[flag]), &[])
            .is_clean()
            .has("note[not-checked]", "static executable");
    }
    sandbox.audit(&sandbox.path("app"), &["--load", "nvrtc"]).is(&["error[unsupported-libc]"]);
}
