//! What is judged behind launchers and scripts.

use super::*;

#[test]
fn behind_a_script_or_a_launcher_what_uses_cuda_is_judged() {
    let parts = Parts::new();
    let script = |body: &str| Tar::default().file("start", body);
    let plain = script("#!/bin/sh\nexec \"$@\"\n");

    for command in [&["/start"][..], &["/bin/sh", "-c", "exec /app* --flag"], &["sh"], &[]] {
        parts.audit(runs(command), &[&plain, &parts.working()]).is_clean();
        parts.audit(runs(command), &[&plain, &parts.app()]).is(MISSING);

        parts.save(runs(command), &[&plain, &parts.cudart_at("usr/lib")]);
        parts
            .sandbox
            .cudalink(&["audit", "image.tar"])
            .refuses(2, "nothing to audit")
            .logs("--entry");
    }

    for (body, says) in [
        ("#!/bin/sh\r\n", "Windows line ends"),
        ("#!/bin/bash\n", "/bin/bash, which is not in the image"),
        ("\u{feff}#!/bin/sh\n", "neither a program nor a script"),
    ] {
        parts
            .audit(runs(&["/start"]), &[&script(body), &parts.working()])
            .has("error[bad-entry-point]", says);
    }
}

#[test]
fn cuda_is_seen_through_libraries_and_strings_but_not_in_caches_or_nvidias_tools() {
    let parts = Parts::new();
    let (sandbox, cc) = (&parts.sandbox, parts.sandbox.cc());
    let engine = cc.library("libengine.so", "", &[text(&parts.cudart)]);
    let opens =
        "void *dlopen(const char *, int); int main(void) { return !dlopen(\"libcuda.so.1\", 2); }";
    let extension = "int PyInit_ext(void) { return 0; }";

    let top = Tar::default()
        .copy("usr/lib/libengine.so", &engine)
        .copy("indirect", &cc.program("indirect", MAIN, &[text(&engine)]))
        .copy("opener", &cc.program("opener", opens, &[]))
        .copy(
            "py/site-packages/pkg/ext.so",
            &cc.library("ext.so", extension, &[text(&parts.cudart)]),
        )
        .copy("usr/local/cuda/bin/tool", &parts.app)
        .copy("root/.cache/uv/app", &parts.app);
    let image = parts.save(runs(&["sh"]), &[&top]);

    let judged = sandbox.audit(&image, &[]).artifacts();
    assert_eq!(
        judged,
        ["indirect", "opener", "py/site-packages/pkg/ext.so", "bin/sh"].map(|it| image.join(it))
    );
    assert_eq!(
        sandbox.audit(&image, &["--entry=/opener"]).is_clean().artifacts(),
        [image.join("opener")]
    );
    sandbox.cudalink(&["audit", "image.tar", "--entry=/none"]).refuses(2, "has no `/none`");
    sandbox.cudalink(&["audit", "app", "--entry=/app"]).refuses(2, "none is given");
}

#[test]
fn an_entry_point_without_cuda_does_not_vouch_for_the_rest() {
    let parts = Parts::new();
    let server = Tar::default().copy("server", &parts.sandbox.path("image/bin/sh"));

    parts.audit(runs(&["/server"]), &[&server]).is_clean();
    parts.audit(runs(&["/server"]), &[&server, &parts.app()]).is(&["warning[not-checked]"]);
}

/// Stand-ins for launchers, and an entry script like that of NVIDIA's images.
fn launchers(parts: &Parts) -> Tar {
    let script = "#!/bin/sh\nfor part in /parts/*; do . \"$part\"; done\n\
                  if [ $# -eq 0 ]; then exec sh; else exec \"$@\"; fi\n";
    let names = ["tini", "gosu", "timeout", "python3"].iter();
    let program = parts.sandbox.path("image/bin/sh");
    names.fold(Tar::default().file("nvidia", script), |tar, it| {
        tar.copy(&format!("usr/bin/{it}"), &program)
    })
}

#[test]
fn what_a_launcher_or_script_hands_on_to_must_start() {
    let parts = Parts::new();
    let absent = parts.sandbox.cc().library("libabsent.so", "", &[]);
    let top = (parts
        .working()
        .copy("usr/bin/broken", &parts.sandbox.cc().program("b", MAIN, &[text(&absent)])))
    .file("crlf", "#!/bin/sh\r\n")
    .file("gone.sh", "#!/bin/sh\nexec /gone --flag\n")
    .file("maybe.sh", "#!/bin/sh\nif x; then exec /gone; fi\nmain() {\n/app\n}\nmain\n")
    .file("makes.sh", "#!/bin/sh\ncp /app /made\nexec /made\n")
    .dir("closed", 0o700)
    .copy("closed/app", &parts.app);
    let audit = |command: &[&str]| parts.audit(runs(command), &[&launchers(&parts), &top]);

    let (bad, none) = (&["error[bad-entry-point]"][..], &[][..]);
    for (command, expected) in [
        (&["/nvidia", "/app", "--model", "/mounted"][..], none),
        (&["/maybe.sh"], none),
        (&["/makes.sh"], none),
        (&["sh", "-c", "if x; then A=/app; else A=/gone; fi; exec $A"], none),
        (&["sh", "-c", "pip install x && server"], none),
        (&["sh", "-c", "exec $PREFIX \"$PROGRAM\""], none),
        (&["sh", "-c", "(cd /; ./app)"], none),
        (&["gosu", "0", "/closed/app"], none),
        (&["/nvidia", "python", "main.py"], bad),
        (&["/nvidia", "/crlf"], bad),
        (&["tini", "--", "/gone"], bad),
        (&["sh", "-c", "server --port 80"], bad),
        (&["/gone.sh"], bad),
        (&["/nvidia", "broken"], MISSING),
        (&["timeout", "10", "/gone.sh"], bad),
        (&["python3", "gone.py"], &["warning[bad-entry-point]"]),
    ] {
        assert_eq!(audit(command).complaints(), expected, "{command:?}");
    }
    audit(&["gosu", "7", "/closed/app"]).has("error[not-executable]", "chmod a+rx /closed`");
}

#[test]
fn a_scripts_library_path_counts_as_the_shell_would_pass_it_on() {
    let parts = Parts::new();
    let top = parts
        .cudart_at("opt/lib")
        .copy("app", &parts.app)
        .file("env", "export LD_LIBRARY_PATH=/opt/lib");
    let (none, unsure) = (&[][..], &["warning[missing-library]"][..]);

    for (own, code, expected) in [
        ("", "export LD_LIBRARY_PATH=/opt/lib:$LD_LIBRARY_PATH", none),
        (
            "",
            "HERE=\"$(dirname \"$(readlink -f \"$0\")\")\"; export LD_LIBRARY_PATH=\"$HERE/lib\"",
            none,
        ),
        ("", ". /env", none),
        ("", "cd /opt; LD_LIBRARY_PATH=./lib; export LD_LIBRARY_PATH", none),
        ("", "LD_LIBRARY_PATH=/opt/lib", MISSING),
        ("/opt/lib", "LD_LIBRARY_PATH=/other:${LD_LIBRARY_PATH}", none),
        ("/opt/lib", "export LD_LIBRARY_PATH=/other", MISSING),
        ("", "export LD_LIBRARY_PATH=$(python3 -c 'print(1)')", unsure),
        ("/opt/lib", "if test -d /x; then export LD_LIBRARY_PATH=/x; fi", none),
        ("", "ldconfig", unsure),
    ] {
        let variables =
            if own.is_empty() { vec![] } else { vec![format!("LD_LIBRARY_PATH={own}")] };
        let script = Tar::default().file("opt/start", format!("#!/bin/sh\n{code}\nexec /app\n"));
        let config = json!({ "Entrypoint": ["/nvidia"], "Cmd": ["/opt/start"], "Env": variables });
        assert_eq!(
            parts.audit(config, &[&launchers(&parts), &top, &script]).complaints(),
            expected,
            "{code}"
        );
    }
}

#[test]
fn what_a_script_runs_unseen_gets_the_scripts_library_path() {
    let parts = Parts::new();
    let top = parts.cudart_at("opt/lib").copy("app", &parts.app);

    for (code, expected) in [
        ("export LD_LIBRARY_PATH=/opt/lib\nwhile true; do $WORKER; done", &[][..]),
        ("LD_LIBRARY_PATH=/opt/lib python3 -m worker &\nexec python3 -m monitor", &[]),
        ("python3 -m worker", MISSING),
    ] {
        let script = Tar::default().file("start", format!("#!/bin/sh\n{code}\n"));
        let audit = parts.audit(runs(&["/start"]), &[&launchers(&parts), &top, &script]);
        assert_eq!(audit.complaints(), expected, "{code}");
    }
}
