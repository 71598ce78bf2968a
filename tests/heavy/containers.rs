//! Images with real shells. The oracle is their root, which runs after the `ldconfig` command of
//! NVIDIA's container runtime.

use crate::prelude::*;
use serde_json::json;

const TOOLS: [&str; 9] =
    ["bash", "dash", "env", "dirname", "readlink", "realpath", "cat", "chmod", "uname"];

/// The values of the variable `MODE` with which each container is run. The image sets none.
const MODES: [&str; 3] = ["", "MODE=gpu", "MODE=cpu"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Loads,
    CannotTell,
    Fails,
}

/// Makes the root `image`, whose `/opt/bin/app` needs the library in `/opt/lib`.
fn make_root(sandbox: &Sandbox) {
    let cudart = sandbox.cc().library("image/opt/lib/libcudart.so.12", "", &[]);
    let source = r#"int puts(const char *); int main(void) { puts("started"); }"#;
    sandbox.cc().program("image/opt/bin/app", source, &[text(&cudart)]);

    for tool in TOOLS {
        let path = Path::new("/usr/bin").join(tool);
        copy_tree(&path, &sandbox.path(&format!("image/bin/{tool}")));
        add_system_libraries_of(sandbox, &[&path]);
    }
    symlink("dash", &sandbox.path("image/bin/sh"));
    sandbox.write("image/dev/null", "");
    sandbox.write("image/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n");
}

fn in_namespace(sandbox: &Sandbox, script: &str) -> Run {
    sandbox.command("unshare").args(["--map-root-user", "sh", "-ec", script]).run()
}

/// Runs a copy of the root once for each mode, after the runtime's steps. `host` has the driver.
fn real_verdict(sandbox: &Sandbox, command: &str) -> Verdict {
    let prepare = "rm -rf run; cp -al image run; rm -f run/etc/ld.so.cache
        [ ! -d host ] || cp host/* run/usr/lib/x86_64-linux-gnu
        /sbin/ldconfig -r run -f /etc/ld.so.conf -C /etc/ld.so.cache";
    in_namespace(sandbox, prepare).ok();

    let starts = MODES.map(|mode| {
        let script =
            format!("env -i PATH=/bin:/opt/bin {mode} /usr/bin/unshare --root=run {command}");
        in_namespace(sandbox, &script).stdout.contains("started")
    });
    match starts {
        [true, true, true] => Verdict::Loads,
        [false, false, false] => Verdict::Fails,
        _ => Verdict::CannotTell,
    }
}

/// Audits the root as an image, and asserts that this and real runs both give the verdict.
#[track_caller]
fn assert_verdict(sandbox: &Sandbox, command: &str, expected: Verdict, what: &str) -> Audit {
    assert_eq!(real_verdict(sandbox, command), expected, "really: {what}");

    let config =
        json!({ "Cmd": command.split(' ').collect::<Vec<_>>(), "Env": ["PATH=/bin:/opt/bin"] });
    let audit =
        sandbox.audit(&docker_save(sandbox, config, &[&Tar::of_dir(&sandbox.path("image"))]), &[]);
    let verdict = match (audit.passed(), audit.complaints().is_empty()) {
        (false, _) => Verdict::Fails,
        (true, false) => Verdict::CannotTell,
        (true, true) => Verdict::Loads,
    };
    assert_eq!(verdict, expected, "{what}: {:?}", audit.complaints());
    audit
}

#[test]
fn the_runtime_makes_the_cache_anew() {
    use Verdict::{Fails, Loads};
    let sandbox = Sandbox::new();
    make_root(&sandbox);
    let after = |change: &str, expected| {
        in_namespace(&sandbox, &format!("cd image; {change}")).ok();
        assert_verdict(&sandbox, "app", expected, change)
    };

    after("/sbin/ldconfig -r . /opt/lib", Fails).has("error[missing-library]", "makes that anew");
    after(
        "rm etc/ld.so.cache; mkdir etc/ld.so.conf.d; echo /opt/lib > etc/ld.so.conf.d/cuda",
        Fails,
    );
    after("echo '/opt/lib/ # CUDA' > etc/ld.so.conf.d/cuda.conf", Loads)
        .has("note[container-runtime]", "GKE");
    after("/sbin/ldconfig -r .", Loads).lacks("container-runtime");
    after("mv opt/lib/libcudart.so.12 opt/lib/libcudart.so.12.9.79", Loads);
    after("echo 'include conf/*' > etc/ld.so.conf", Fails);
    after("mv etc/ld.so.conf.d etc/conf", Loads);

    after(
        "mv opt/lib opt/real; mkdir opt/lib; ln -s ../real/libcudart.so.12.9.79 opt/lib/libcudart.so",
        Fails,
    );
    after("rm -r opt/lib; mv opt/real opt/lib", Loads);

    // ldconfig enters a library under its soname, whatever a symlink is called.
    sandbox.cc().library("image/opt/lib/libcudart.so.13", "", &[]);
    after("rm opt/lib/libcudart.so.12*; ln -s libcudart.so.13 opt/lib/libcudart.so.12", Fails);
}

#[test]
fn without_ld_so_conf_the_modes_differ() {
    let sandbox = Sandbox::new();
    make_root(&sandbox);
    fs::remove_file(sandbox.path("image/etc/ld.so.conf")).unwrap();
    sandbox.write("image/etc/ld.so.conf.d/cuda.conf", "/opt/lib\n");

    assert_eq!(real_verdict(&sandbox, "app"), Verdict::Fails);
    let image = docker_save(
        &sandbox,
        json!({ "Cmd": ["/opt/bin/app"] }),
        &[&Tar::of_dir(&sandbox.path("image"))],
    );
    sandbox.audit(&image, &[]).passes().has("warning[missing-library]", "hook mode does not");
}

#[test]
fn the_empty_files_of_docker_commit_do_no_harm() {
    let sandbox = Sandbox::new();
    make_root(&sandbox);
    let driver = sandbox.cc().library("libcuda.so.1", "", &[]);
    copy_tree(&driver, &sandbox.path("host/libcuda.so.580.95.05"));
    let source = r#"int puts(const char *); int main(void) { puts("started"); }"#;
    sandbox.cc().program("image/opt/bin/app", source, &[text(&driver)]);

    let placeholder = sandbox.write("image/usr/lib/x86_64-linux-gnu/libcuda.so.550.54.14", "");
    let soname = placeholder.with_file_name("libcuda.so.1");
    symlink("libcuda.so.550.54.14", &soname);
    assert_verdict(&sandbox, "app", Verdict::Loads, "a symlink to an empty file");

    fs::rename(placeholder, soname).unwrap();
    assert_verdict(&sandbox, "app", Verdict::Fails, "an empty file under the soname");
}

/// In each script, `LLP` stands for `LD_LIBRARY_PATH`. It gets the arguments `app --flag`.
#[rustfmt::skip]
const SCRIPTS: &[(&str, Verdict, &str)] = {
    use Verdict::{CannotTell, Fails, Loads};
    &[
        ("sh", Fails, "LLP=/opt/lib; exec \"$@\""),
        ("sh", Loads, "set -a; LLP=/opt/lib; set +a; exec \"$@\""),
        ("sh", Loads, "A=/opt B=/x; export LLP=$B/y:$A/lib${LLP:+:$LLP}; \"$@\""),
        ("sh", Loads, "export LLP=/x:\\\n/opt/lib; exec app"),
        ("sh", Fails, "export LLP='$A/lib' A=/opt; exec app"),
        ("sh", Fails, "(export LLP=/opt/lib); exec app"),
        ("sh", Fails, "export LLP=/opt/lib | cat; exec app"),
        ("sh", Fails, "LLP=/opt/lib cat </dev/null; exec app"),
        ("sh", Fails, "export LLP=/opt/lib; unset LLP; exec app"),
        ("sh", Fails, "export LLP=/opt/lib; exec env -i /opt/bin/app"),
        ("sh", Fails, "export LLP=/opt/lib; exec env -u LLP app"),
        ("sh", Loads, "exec env LLP=/opt/lib app"),
        ("sh", Fails, "never() { export LLP=/opt/lib; }; exec app"),
        ("sh", Loads, "add() { export LLP=\"$1:$LLP\"; }; add /opt/lib; add /x; exec \"$@\""),
        ("sh", Fails, "f() { return; export LLP=/opt/lib; }; f; exec app"),
        ("sh", Fails, "cat <<E\nexport LLP=/opt/lib\nE\nexec app"),
        ("sh", Fails, "exec app\nexport LLP=/opt/lib"),
        ("sh", Loads, ". /opt/env; exec app"),
        ("sh", Fails, "source /opt/env; exec app"),
        ("sh", Fails, "sh /opt/env; exec app"),
        ("bash", Loads, "source /opt/env; exec app"),
        ("sh", Loads, "eval \"export LLP=/opt/lib\"; exec app"),
        ("sh", Loads, "cd \"$(dirname \"$0\")/../lib\" && export LLP=$PWD && exec app"),
        ("sh", Loads, "export LLP=$(cd \"${0%/*}/..\" >/dev/null && pwd)/lib; exec app"),
        ("sh", Loads, "export LLP=`dirname $(dirname $(readlink -f $0))`/lib; exec app"),
        ("sh", Loads, "for d in /opt/*; do LLP=$d:$LLP; done; export LLP; exec app"),
        ("sh", Fails, "for d in /x /opt/lib; do export LLP=$d; break; done; exec app"),
        ("sh", Loads, "while [ $# -gt 0 ]; do case $1 in --f*) export LLP=/opt/lib;; esac; shift; done; app"),
        ("sh", Loads, "[ \"${1#-}\" != \"$1\" ] && set -- gone \"$@\"; LLP=/opt/lib exec \"$@\""),
        ("sh", Loads, "if [ -d /opt/lib ]; then export LLP=/opt/lib; fi; exec app"),
        ("sh", Fails, "if [ \"$1\" = other ]; then export LLP=/opt/lib; fi; exec app"),
        ("sh", Loads, "export LLP=${DIR:-/opt/lib}; exec app"),
        ("sh", Loads, ": \"${DIR:=/opt}\"; export LLP=$DIR/lib; exec app"),
        ("sh", CannotTell, "if [ -n \"$MODE\" ]; then export LLP=/opt/lib; fi; exec app"),
        ("sh", CannotTell, "[ \"${MODE:-gpu}\" = gpu ] && export LLP=/opt/lib; exec app"),
        ("sh", CannotTell, "export LLP=/opt/lib; case $MODE in c*) LLP=/x;; esac; exec app"),
        ("sh", CannotTell, "export LLP=/opt/lib; [ \"$MODE\" = cpu ] && exec gone; exec app"),
        ("sh", Loads, "if [ -n \"$MODE\" ]; then D=/opt/lib:/x; else D=/opt/lib; fi; LLP=$D app"),
        ("sh", Loads, "export LLP=/opt/lib; [ -n \"$MODE\" ] && LLP=/x:$LLP; exec app"),
        ("sh", Fails, "if [ -n \"$MODE\" ]; then export LLP=/x; else export LLP=/y; fi; exec app"),
        ("sh", Loads, "export LLP=/opt/lib; eval \"$(cat /dev/null)\"; exec app"),
        ("sh", Loads, "export LLP=/opt/lib; exec app\n' this is no shell ( code"),
        ("sh", Fails, "export LLP=/opt/lib\r\nexec app"),
        ("sh", Fails, "set -u; export LLP=/opt/lib:$LLP; exec app"),
        ("sh", Loads, "set -u; export LLP=/opt/lib${LLP:+:$LLP}; exec app"),
        ("sh", Fails, "export LLP=/opt/lib; A=(a b); exec app"),
        ("sh", Loads, "export LLP=/opt/lib; [ -f /gone ] && . /gone; exec app"),
        ("sh", Loads, "chmod +x /opt/bin/app; export LLP=/opt/lib; exec app"),
        ("sh", Loads, "sh <<E\nexport LLP=/opt/lib\n$1\nE"),
        ("sh", Fails, "export LLP=/opt/lib; sh <<'E'\nunset LLP\napp\nE"),
        ("sh", Loads, "exec /lib64/ld-linux-x86-64.so.2 --library-path /opt/lib /opt/bin/app"),
        ("sh", Loads, "case $(uname -m) in x86_64) export LLP=/opt/lib;; esac; exec app"),
        ("sh", Loads, "S=/bin/sh; while [ -h $S ]; do S=/bin/$(readlink $S); done; [ $S = /bin/dash ] && LLP=/opt/lib app"),
        ("env bash -e", Fails, "export LLP=/opt/lib; exec app"),
        ("env -S bash -e", Loads, "export LLP=/opt/lib; exec app"),
        ("bash", Fails, "f() { declare -x LLP=/opt/lib; }; f; exec app"),
        ("bash", Loads, "cd /opt; pushd /; popd; export LLP=lib; exec bin/app"),
        ("bash", Loads, "export LLP=/x/compat:/opt/lib; LLP=${LLP//\\/x\\/compat:/}; exec app"),
        ("bash", Loads, "[[ ! $LLP =~ /opt/lib && -n $BASH_VERSION && $- != *i* ]] && export LLP=/opt/lib; app"),
        ("bash", Loads, "declare -x LLP=/x; LLP+=:/opt/lib; exec -a name app"),
        ("bash", Fails, "export LLP=/opt/lib; export -n LLP; exec app"),
        ("bash", Fails, "f() { local -x LLP=/opt/lib; }; f; exec app"),
        ("bash", Loads, "f() { local -x LLP=/opt/lib; command \"$@\"; }; f app"),
        ("bash", Loads, "C=(app -v); C+=(x); [[ :$LLP: != *:/opt/lib:* ]] && export LLP=/opt/lib; \"${C[@]}\""),
        ("bash", Loads, "export LLP=\"$(dirname \"${BASH_SOURCE[0]}\")/../lib\"; exec bash -euo pipefail -c app"),
        ("bash", Loads, "shopt -s extglob\nP=(/opt/parts/*@(.txt|.sh))\nfor p in \"${P[@]}\"; do case $p in *.sh) source $p;; esac; done\napp"),
        ("bash", Fails, "shopt -s extglob\nP=(/opt/parts/*@(.txt|.md))\nfor p in \"${P[@]}\"; do source $p; done\napp"),
    ]
};

#[test]
fn a_script_gets_the_verdict_of_a_real_shell() {
    let sandbox = Sandbox::new();
    make_root(&sandbox);
    sandbox.write("image/opt/parts/1.txt", "true\n");
    for name in ["image/opt/env", "image/opt/parts/2.sh"] {
        sandbox.write(name, "export LD_LIBRARY_PATH=/opt/lib\n");
    }

    for (shell, expected, code) in SCRIPTS {
        let script = format!("#!/bin/{shell}\n{}\n", code.replace("LLP", "LD_LIBRARY_PATH"));
        set_mode(&sandbox.write("image/opt/bin/start", script), 0o755);
        assert_verdict(&sandbox, "start app --flag", *expected, code);
    }
}

#[test]
fn the_hosts_driver_replaces_a_symlink_to_a_stub_and_may_outrank_another() {
    let sandbox = Sandbox::new();
    make_root(&sandbox);
    let cc = sandbox.cc();
    let driver = cc.library("libcuda.so.1", "int cuInit(int flags) { return 0; }", &[]);
    copy_tree(&driver, &sandbox.path("host/libcuda.so.580.95.05"));
    cc.library("image/opt/stubs/libcuda.so.1", "int cuInit(int flags) { return 34; }", &["-O2"]);
    let source =
        r#"int cuInit(int), puts(const char *); int main(void) { cuInit(0) || puts("started"); }"#;
    cc.program("image/opt/bin/app", source, &[text(&driver)]);

    let dir = "/usr/lib/x86_64-linux-gnu";
    fs::create_dir_all(sandbox.path(&format!("image{dir}"))).unwrap();
    symlink("/opt/stubs/libcuda.so.1", &sandbox.path(&format!("image{dir}/libcuda.so.1")));
    assert_verdict(&sandbox, "app", Verdict::Loads, "a symlink in the driver's directory");

    // The oracle's command is that of CDI mode. Hook mode adds the driver's directory to it.
    sandbox.write("image/etc/ld.so.conf.d/000_cuda.conf", "/opt/stubs\n");
    assert_eq!(real_verdict(&sandbox, "app"), Verdict::Fails);
    in_namespace(
        &sandbox,
        &format!("/sbin/ldconfig -r run {dir}; unshare --root=run /opt/bin/app"),
    )
    .prints("started");

    let layer = Tar::of_dir(&sandbox.path("image"));
    let image = docker_save(&sandbox, json!({ "Cmd": ["/opt/bin/app"] }), &[&layer]);
    sandbox.audit(&image, &[]).passes().has("warning[stub-library]", "in CDI mode");
}
