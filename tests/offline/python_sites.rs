//! Wheels in the less usual places where Python finds them.

use crate::prelude::*;
use cudalink_tests::stand_ins::{CUDART_12, CUDART_13};

#[test]
fn debians_pip_builds_below_local() {
    let sandbox = Sandbox::new();
    let site = sandbox
        .stand_in_site("pip-build-env-a/overlay/local/lib/python3.11/dist-packages", &[CUDART_13]);
    assert!(
        chosen(&sandbox.with("PYTHONPATH", sandbox.path("pip-build-env-a/site"))).starts_with(site)
    );
}

#[test]
fn pth_files_are_followed_and_may_lead_in_a_circle() {
    let sandbox = Sandbox::new().with_venv(&[]);
    sandbox.cudalink(&["doctor", "cudart"]).exits(1);

    let site = sandbox.stand_in_site("added", &[CUDART_13]);
    sandbox.write("added/back.pth", format!("../venv/{SITE}\n."));
    for line in
        ["../../../../added\r\n".to_owned(), format!("import site; site.addsitedir({site:?})")]
    {
        sandbox.write(&format!("venv/{SITE}/layer.pth"), line);
        assert!(chosen(&sandbox).starts_with(&site));
    }
}

#[test]
fn a_free_threaded_python_has_a_user_site_of_its_own() {
    let sandbox = Sandbox::new();
    let usual = sandbox.stand_in_site("user/lib/python3.14/site-packages", &[CUDART_12]);
    let free_threaded = sandbox.stand_in_site("user/lib/python3.14t/site-packages", &[CUDART_13]);
    let sandbox = sandbox.with("PYTHONNOUSERSITE", "").with("PYTHONUSERBASE", sandbox.path("user"));

    for (name, site) in [("python3.14", usual), ("python3.14t", free_threaded)] {
        let python = sandbox.script(&format!("prefix/bin/{name}"), "");
        assert!(chosen(&sandbox.with("PYO3_PYTHON", python)).starts_with(site));
    }
}
