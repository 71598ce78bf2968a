//! Run-time loads that are optional, shared, or made by one release of cudarc.

use crate::prelude::*;

#[test]
fn what_a_required_load_shares_with_an_optional_one_is_required() {
    let sandbox = Sandbox::new();
    let gone = sandbox.cc().library("elsewhere/libgone.so", "", &[]);
    sandbox.cc().library("libplug.so", "", &[text(&gone)]);
    let app = sandbox.cc().program(
        "app",
        &(dlopen_note("libplug.so", "recommended") + MAIN),
        &[&rpath("$ORIGIN")],
    );
    sandbox.audit(&app, &[]).is(&["warning[missing-dlopen]"]);
    sandbox.audit(&app, &["--load", "libplug.so"]).is(&["error[missing-dlopen]"]);
    sandbox.audit(&app, &["--expect", "libplug.so"]).has("error[not-loaded]", "libplug.so");
    copy_tree(&gone, &sandbox.path("libgone.so"));
    sandbox.audit(&app, &["--expect", "libplug.so"]).is_clean();
}
