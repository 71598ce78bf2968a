//! Mistakes get a message that names the cause, and the ways people type get the same result.

use crate::prelude::*;

#[test]
fn bad_roots() {
    let sandbox = Sandbox::new();
    let with_root = |name: &str| {
        sandbox.with("CUDALINK_ROOT", sandbox.path(name)).cudalink(&["doctor", "cudart"])
    };
    with_root("absent").refuses(2, "it does not exist");
    sandbox.write("file", "");
    with_root("file").refuses(2, "it is a file");
    symlink("absent", &sandbox.path("link"));
    with_root("link").refuses(2, "dangling symlink to absent");
}
