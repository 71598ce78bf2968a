//! The search, with this host's paths and lists.

use crate::prelude::*;

#[test]
fn nvcc_on_path_leads_to_its_toolkit_unless_a_sysroot_rules_that_out() {
    let sandbox = for_windows();
    sandbox.write(&format!("CUDA/v13.0/bin/x64/{RUNTIME}"), dll(&[]));
    let bin = sandbox.path("CUDA/v13.0/bin");
    program_in(&bin, "nvcc");

    let doctor = |sandbox: Sandbox| sandbox.cudalink(&["doctor", "cudart"]);
    let without_sysroot = sandbox.with("CUDALINK_SYSROOT", "");
    assert_eq!(chosen(&without_sysroot.with_on_path(&bin)), sandbox.path("CUDA/v13.0"));
    doctor(without_sysroot).exits(1);
    doctor(sandbox.with_on_path(&bin)).exits(1);
}

#[test]
fn a_list_of_roots_has_this_hosts_separator() {
    let sandbox = for_windows();
    install_runtime(&sandbox, "site");
    sandbox.write("cudnn/bin/13.1/x64/cudnn64_9.dll", dll(&[]));

    let roots = std::env::join_paths([sandbox.path("site"), sandbox.path("cudnn")]).unwrap();
    let doctor = sandbox.with("CUDALINK_ROOT", roots).cudalink(&["doctor", "cudart", "cudnn"]);
    doctor
        .ok()
        .prints("#1 site")
        .prints("#2 cudnn")
        .prints("CUDA 13.0 from #1")
        .prints("#2/bin/13.1/x64/cudnn64_9.dll");
}

#[test]
fn the_home_directory_is_the_one_that_cargo_takes() {
    let sandbox = for_windows().with("CUDALINK_HOME", "").with("CARGO_HOME", "");
    let home = if cfg!(windows) { "profile" } else { "home" };
    install_runtime(&sandbox, &format!("{home}/site"));

    let sandbox = sandbox.with("HOME", sandbox.path("home")).with("CUDALINK_ROOT", "~/site");
    let sandbox = sandbox.with("USERPROFILE", sandbox.path("profile"));
    assert_eq!(chosen(&sandbox), sandbox.path(home).join("site"));
}
