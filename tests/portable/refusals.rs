//! What Windows cannot do for Linux's programs is refused, with nothing changed.

use crate::prelude::*;

#[test]
fn a_linux_program_is_neither_fixed_nor_bundled() {
    let sandbox = Sandbox::new();
    let program = elf_program(&["libx.so"], "");
    let app = sandbox.write("bin/app", &program);
    sandbox.write("lib/libx.so", elf_library(&[], ""));

    sandbox.cudalink(&["fix", "bin/app"]).refuses(2, "not possible on Windows").logs("WSL");
    sandbox.cudalink(&["bundle", "bin/app", "--out=dist"]).refuses(2, "not possible on Windows");
    assert!(fs::read(app).unwrap() == program && !sandbox.path("dist").exists());
}

#[test]
fn no_environment_is_made_for_linux() {
    let sandbox = Sandbox::new().with("CARGO_BUILD_TARGET", "x86_64-unknown-linux-gnu");
    sandbox.write("cuda-13.0/lib64/libcudart.so.13", elf_library(&[], ""));
    let sandbox = sandbox.with("CUDALINK_ROOT", sandbox.path("cuda-13.0"));

    sandbox.cudalink(&["doctor", "cudart"]).ok().never_says("colon");
    sandbox.cudalink(&["env", "cudart"]).refuses(2, "not possible on Windows");
    sandbox.cudalink(&["exec", "cudart", "--", "cmake"]).refuses(2, "not possible on Windows");
}

#[test]
fn a_debian_package_needs_a_sysroot() {
    let sandbox = Sandbox::new();
    debian_package(&sandbox, &Tar::default().file("usr/bin/app", elf_program(&[], "")));
    sandbox.cudalink(&["audit", "app.deb"]).refuses(2, "pass `--sysroot`");
}
