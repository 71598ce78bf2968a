//! What an edit or a copy must keep, and what a killed or failed one must not leave.
//!
//! Owners and capabilities need root, which these tests get through `sudo` if they lack it.

use crate::prelude::*;

const UNUSUAL: &str = "chown 1234:3000 $f; chmod 2750 $f; setfacl -m u:7:rwx,g::- $f
    setfattr -n user.build -v 42 $f";

/// Runs a script as root, with the sandbox's variables that matter here.
fn as_root(sandbox: &Sandbox, script: &str) -> Run {
    let cli = format!("cudalink() {{ $as {} \"$@\"; }}", text(cli()));
    root_shell(sandbox).arg(format!("{cli}\n{script}")).run()
}

fn attributes(sandbox: &Sandbox, file: &str) -> String {
    let script = format!("stat -c '%a %u %g' {file}; getfattr -d -m - -e hex {file} | tail -n +2");
    as_root(sandbox, &script).ok().stdout
}

/// Makes `app`, which `fix` and `bundle` can edit in place.
fn app(sandbox: &Sandbox) -> PathBuf {
    let library = sandbox.cc().library("lib/libf.so", DEFINE_F, &[]);
    sandbox.cc().program("app", CALL_F, &[text(&library), &room_for_a_search_path()])
}

#[test]
fn fix_and_bundle_keep_every_attribute() {
    let sandbox = Sandbox::new();
    app(&sandbox);
    let set_up = format!(
        "for f in app lib/libf.so; do {UNUSUAL}; done; /sbin/setcap cap_ipc_lock+ep app
        mkdir dist; setfacl -d -m u:9:rwx . dist"
    );
    as_root(&sandbox, &set_up).ok();
    let before = ["app", "lib/libf.so"].map(|file| attributes(&sandbox, file));
    assert!(before[0].contains("security.capability") && before[0].contains("posix_acl"));

    as_root(&sandbox, "cudalink fix app").ok().logs("Fixed");
    assert_eq!(attributes(&sandbox, "app"), before[0]);

    // The loader ignores the `$ORIGIN` of such a program, so the bundle must not pass.
    as_root(&sandbox, "cudalink bundle app --out dist").exits(1).prints("setuid, setgid");
    assert_eq!(["dist/bin/app", "dist/lib/libf.so"].map(|file| attributes(&sandbox, file)), before);
}

#[test]
fn a_directorys_default_acl_does_not_reach_an_edited_file() {
    let sandbox = Sandbox::new();
    app(&sandbox);
    let before = attributes(&sandbox, "app");

    as_root(&sandbox, "setfacl -d -m u:9:rwx .; cudalink fix app").ok().logs("Fixed");
    assert_eq!(attributes(&sandbox, "app"), before);
}

#[test]
fn init_and_env_keep_every_attribute() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    sandbox.write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2024\"\n[workspace]\n");
    sandbox.write("src/main.rs", "fn main() {}");
    sandbox.write(".cargo/config.toml", "# mine\n");
    let files = ["Cargo.toml", ".cargo/config.toml"];
    let script = format!(
        "for f in {}; do setfacl -m u:7:rw,g::- $f; setfattr -n user.a -v 1 $f; done",
        files.join(" ")
    );
    sandbox.command("sh").args(["-ec", &script]).run().ok();
    let state =
        || files.map(|file| (attributes(&sandbox, file), fs::read(sandbox.path(file)).unwrap()));
    let before = state();

    sandbox.cudalink(&["init"]).ok();
    sandbox.cudalink(&["env", "--write"]).ok();
    for (before, after) in before.iter().zip(state()) {
        assert!(before.0 == after.0 && before.1 != after.1, "{} became {}", before.0, after.0);
    }
}

#[test]
fn what_cannot_be_kept_is_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    let powerless = "as='setpriv --bounding-set=-all --inh-caps=-all'";

    for (set_up, command, says) in [
        ("chown 1234 app; chmod 777 app", "fix app", "it would get another owner"),
        ("chown 0:3000 app", "fix app", "it would get another group"),
        (
            "chown 0:0 app; /sbin/setcap cap_ipc_lock+ep app",
            "fix app",
            "cannot keep the capabilities",
        ),
        ("chown 1234 app; chmod 4755 app", "bundle app --out dist", "would run as another user"),
    ] {
        let before = fs::read(app(&sandbox)).unwrap();
        let script = format!("chmod -R a+rwX .; {set_up}; {powerless}; cudalink {command}");
        as_root(&sandbox, &script).refuses(2, says);
        assert!(
            fs::read(sandbox.path("app")).unwrap() == before
                && !sandbox.path("dist/bin/app").exists()
        );
    }

    // A copy of another user's plain file is the copier's own, and its new group gains nothing.
    as_root(
        &sandbox,
        &format!("chown 1234:3000 app; chmod 775 app; {powerless}; cudalink bundle app --out dist"),
    )
    .ok();
    assert!(attributes(&sandbox, "dist/bin/app").starts_with("755 0 0"));
}

#[test]
fn a_run_that_fails_or_is_killed_at_any_rename_is_made_good_by_the_next() {
    let sandbox = Sandbox::new();
    let build = |status: usize| {
        let library = sandbox.cc().library(
            "lib/libf.so",
            &format!("int f(void) {{ return {status}; }}"),
            &[],
        );
        let name = format!("-Wl,--build-id=0x{status:02x}");
        sandbox.cc().program("app", CALL_F, &[text(&library), &room_for_a_search_path(), &name]);
    };
    let leftovers =
        || sandbox.command("find").args([".", "-name", ".cudalink-copying*"]).run().ok().stdout;
    let disturbed = |injection: &str, arguments: &[&str]| {
        let inject = format!("--inject=/rename:{injection}");
        sandbox
            .command("strace")
            .args(["-o", "/dev/null", &inject, text(cli())])
            .args(arguments)
            .run()
            .fails();
    };
    let bundle = ["bundle", "app", "--out=dist"];

    for injection in ["error=ENOSPC", "signal=KILL"] {
        for rename in 1..=4 {
            build(10 + rename);
            disturbed(&format!("{injection}:when={rename}"), &bundle);
            build(rename);
            sandbox.cudalink(&bundle).ok();
            run_bare(&sandbox.path("dist/bin/app")).exits(rename as i32);
            assert_eq!(leftovers(), "");
        }
    }

    disturbed("signal=KILL", &["fix", "app"]);
    assert_ne!(leftovers(), "");
    sandbox.cudalink(&["fix", "app"]).ok();
    assert_eq!(leftovers(), "");
}
