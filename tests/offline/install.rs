//! `install`, with the real installers and with ones that misbehave.

use crate::prelude::*;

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
