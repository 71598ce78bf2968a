//! Each rule, with a case that fires and one that must not.

use crate::prelude::*;

#[test]
fn nvrtc_needs_an_rpath_for_its_builtins() {
    let (sandbox, lib) = (Sandbox::new(), wheel(NVRTC_13).join("nvidia/cu13/lib"));
    let app = |path: String| {
        sandbox.cc().caller("app", "NVRTC", &[text(&lib.join("libnvrtc.so.13")), &path])
    };
    run_bare(&app(runpath(&lib))).exits(7).prints("nvrtc status 7");
    let audit = sandbox.audit(&sandbox.path("app"), &[]).is(&["error[missing-dlopen]"]);
    audit
        .has("error[missing-dlopen]", "libnvrtc-builtins.so.13.0")
        .has("error[missing-dlopen]", "on app's RUNPATH, which libraries do not inherit");
    run_bare(&app(rpath(&lib))).ok();
    sandbox.audit(&sandbox.path("app"), &[]).is_clean();
}

#[test]
fn loads_that_are_declared() {
    let sandbox = Sandbox::new();
    for (priority, complaints) in [
        ("required", &["error[missing-dlopen]"][..]),
        ("recommended", &["warning[missing-dlopen]"]),
        ("suggested", &[]),
    ] {
        sandbox
            .audit(
                &sandbox.cc().program("app", &(dlopen_note("libplug.so", priority) + MAIN), &[]),
                &[],
            )
            .is(complaints);
    }
    let app = sandbox.cc().program("app", MAIN, &[&rpath(wheel(NVRTC_13).join("nvidia/cu13/lib"))]);
    sandbox
        .audit(&app, &["--load", "nvrtc", "--load", "libnvrtc.so.13"])
        .is_clean()
        .loads("libnvrtc-builtins", &cache());
    sandbox
        .audit(&app, &["--load", "libnvrtc.so.12"])
        .has("error[missing-dlopen]", "another release is at");
}

#[test]
fn the_working_directory_on_a_search_path() {
    let sandbox = Sandbox::new();
    for list in ["/usr/lib:", "lib", ".", "/a::/b"] {
        sandbox
            .audit(&sandbox.cc().program("app", MAIN, &[&runpath(list)]), &[])
            .is(&["error[unsafe-search-path]"]);
    }
    let vendors = wheel(NVRTC_12).join("nvidia/cuda_nvrtc/lib");
    let app = sandbox.cc().caller(
        "app",
        "NVRTC",
        &[text(&vendors.join("libnvrtc.so.12")), &rpath(&vendors)],
    );
    sandbox.audit(&app, &[]).is_clean().has("note[unsafe-search-path]", "libnvrtc.so.12");
    sandbox.audit(&vendors, &[]).is_clean();
}
