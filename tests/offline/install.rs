//! `install`, with the real installers and with ones that misbehave.

use crate::prelude::*;
use cudalink_tests::stand_ins;

#[test]
fn requests_that_cannot_be_met() {
    let sandbox = Sandbox::new();
    for (arguments, message) in [
        (&["cudnnn"][..], "did you mean `cudnn`?"),
        (&[], "name the libraries"),
        (&["nvcc", "--cuda", "12"], "have no nvcc"),
        (&["cudart", "--cuda", ">13, <12"], "no CUDA release meets"),
        (&["cudart", "--target", "aarch64-apple-darwin"], "there is no CUDA for"),
    ] {
        sandbox.cudalink(&[&["install"], arguments].concat()).refuses(2, message);
    }
}

#[test]
fn the_advice_for_a_static_library_asks_for_its_archives() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_13]);

    let doctor = sandbox.cudalink(&["doctor", "static cufft >=11"]);
    doctor.exits(1).prints("`cargo cudalink install 'static cufft >=11'").never_says("pip install");
    sandbox.cudalink(&["doctor", "cufft"]).exits(1).prints("pip install").never_says("static");
}
