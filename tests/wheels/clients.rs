//! The examples for tch, ort and candle, from crates that know nothing of cudalink.

use crate::prelude::*;

#[test]
fn the_quick_examples_run_and_pass_the_gate() {
    let sandbox = Sandbox::new().with_venv(&[&NVCC_13[..], &[NVRTC_13]].concat());
    let examples = Project::example(&sandbox, ".");
    let programs = examples.artifacts(&["build", "--workspace", "--locked"]);
    assert!(programs.len() >= 5);
    // The kernels have tests of their own, since they need a GPU to succeed.
    for program in programs.iter().filter(|program| !program.ends_with("kernels")) {
        run_bare(program).ok();
    }
    examples.audit(&["--workspace", "--deny", "warnings"]).is_clean();
    examples.cargo(&["test", "-p", "lazy-driver"]).ok().prints("1 passed");
}
