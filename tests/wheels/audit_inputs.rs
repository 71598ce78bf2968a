//! Whatever is given to `audit` gets a verdict or a clear refusal.

use crate::prelude::*;

#[test]
fn what_cannot_be_audited_exits_2_and_is_named() {
    let sandbox = Sandbox::new();
    let library =
        fs::read(wheel(CUDART_12).join("nvidia/cuda_runtime/lib/libcudart.so.12")).unwrap();
    fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.write("pointer/libx.so", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n");
    sandbox.write("cut/libcut.so", &library[..library.len() / 2]);
    sandbox.write("nearly.so", &library[..library.len() - 100]);
    sandbox.write("page/libx.so.1", "<html>404</html>");
    sandbox.write("text.whl", "not an archive");
    sandbox.command("mkfifo").arg("fifo").run().ok();
    sandbox.cc().program("object.o", MAIN, &["-c"]);
    symlink("gone", &sandbox.path("dangling"));
    symlink("loop", &sandbox.path("loop"));
    for (path, cause) in [
        ("empty", "nothing to audit"),
        ("pointer/libx.so", "Git LFS pointer"),
        ("pointer", "libx.so: it is a Git LFS pointer"),
        ("cut/libcut.so", "truncated"),
        ("cut", "libcut.so: it is truncated"),
        ("nearly.so", "truncated"),
        ("page", "libx.so.1"),
        ("text.whl", "zip archive"),
        ("fifo", "not a regular file"),
        ("object.o", "neither a program nor a shared library"),
        ("dangling", "dangling symlink"),
        ("loop", "symbolic links"),
        ("absent", "does not exist"),
        ("app:latest", "docker save"),
    ] {
        for command in ["audit", "tree"] {
            sandbox.cudalink(&[command, "/bin/true", path]).refuses(2, path).logs(cause);
        }
    }
    sandbox.cudalink(&["audit", "--no-such-flag"]).exits(2);
    sandbox.cudalink(&["audit", "no\nhelp: pose"]).exits(2).never_says("\nhelp");
}
