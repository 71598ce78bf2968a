//! `fix` and `bundle`, for Windows programs.

use crate::prelude::*;

#[test]
fn fix_puts_the_dlls_beside_the_program() {
    let (sandbox, _) = with_runtime(&Sandbox::new());
    let app = sandbox.write("out/app.exe", exe(&[RUNTIME]));

    sandbox.cudalink(&["fix", "out/app.exe"]).ok().logs("Fixed");
    sandbox.audit(&app, &[]).is_clean().loads(RUNTIME, &sandbox.path("out"));
    sandbox.cudalink(&["fix", "out/app.exe"]).ok().logs("Fresh");
}

#[test]
fn a_bundle_is_renewed_unless_an_earlier_program_would_break() {
    let (sandbox, _) = with_runtime(&Sandbox::new());
    sandbox.write("first.exe", exe(&[RUNTIME, "own.dll", "shared.dll"]));
    sandbox.write("second.exe", exe(&[RUNTIME, "shared.dll"]));
    sandbox.write("own.dll", dll(&[]));
    sandbox.write("shared.dll", dll(&[]));
    let bundle = |program| sandbox.cudalink(&["bundle", program, "--out=dist"]);

    bundle("first.exe").ok().prints(format!("bin/{RUNTIME}")).prints("License.txt");
    let renewed = dll(&[RUNTIME]);
    sandbox.write("shared.dll", &renewed);
    bundle("second.exe").ok();
    assert!(fs::read(sandbox.path("dist/bin/shared.dll")).unwrap() == renewed);
    assert_eq!(sandbox.path("dist").read_dir().unwrap().count(), 2, "`bin` and the ledger");
    sandbox.audit(&sandbox.path("dist"), &["--portable"]).is_clean();

    sandbox.write("shared.dll", dll(&["absent.dll"]));
    sandbox
        .cudalink(&["bundle", "second.exe", "--out=dist", "--exclude=absent.dll"])
        .refuses(2, "would break dist/bin/first.exe");
}
