//! Each rule, with a case that fires and one that must not.

use crate::prelude::*;

#[test]
fn stubs_are_told_by_their_content() {
    let sandbox = Sandbox::new();
    let stubs = conda_12().join(CONDA_LIB).join("stubs");
    copy_tree(&stubs.join("libcuda.so"), &sandbox.path("lib/libcuda.so.1"));
    let app = sandbox.cc().caller(
        "app",
        "DRIVER",
        &[text(&stubs.join("libcuda.so")), &rpath("$ORIGIN/lib")],
    );
    run_bare(&app).ok().prints("driver status 34");
    sandbox.audit(&app, &[]).is(&["error[stub-library]"]);

    // The runtime opens the driver by name, and so meets the stub too.
    let runtime = sandbox.unpack(&[CUDART_12], "lib", None).join("libcudart.so.12");
    sandbox
        .audit(
            &sandbox.cc().caller("indirect", "CUDART", &[text(&runtime), &rpath("$ORIGIN/lib")]),
            &[],
        )
        .is(&["error[stub-library]"]);

    link_tree(
        &real_driver().join("libcuda.so.1").canonicalize().unwrap(),
        &sandbox.path("lib/libcuda.so.1"),
    );
    run_bare(&app).ok().prints("driver status 0");
    sandbox.audit(&app, &[]).is_clean();
    sandbox.audit(&app, &["--portable"]).is(&["error[bundled-driver]"]);
    fs::rename(sandbox.path("lib/libcuda.so.1"), sandbox.path("lib/libgpu-1a2b3c4d.so")).unwrap();
    sandbox.audit(&sandbox.path("lib"), &["--portable"]).is(&["error[bundled-driver]"]);

    copy_tree(&stubs.join("libnvrtc.so"), &sandbox.path("lib/libnvrtc.so.12"));
    sandbox
        .audit(
            &sandbox.cc().program(
                "app",
                MAIN,
                &[text(&stubs.join("libnvrtc.so")), &rpath("$ORIGIN/lib")],
            ),
            &[],
        )
        .is(&["error[stub-library]"]);
    sandbox
        .audit(&sandbox.cc().program("app", MAIN, &[&rpath(&stubs)]), &[])
        .has("error[stub-library]", "is on app's search path");
}
