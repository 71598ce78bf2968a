//! The store when it is damaged, read-only, shared or busy, and cargo's setting for being offline.

use crate::prelude::*;
use cudalink_tests::stand_ins::{CUDART_12, CUDART_13, NCCL_12};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

/// A project without the helper whose program links the runtime.
fn plain_project(sandbox: &Sandbox, dir: &str) -> Project {
    let project = Project::bare(sandbox, dir, "[package.metadata.cudalink]\nlink = 'cudart'");
    project.write("src/main.rs", fs::read(fixture("programs/cudart.rs")).unwrap());
    project.with("CARGO_TARGET_DIR", project.path("target"))
}

fn shell(sandbox: &Sandbox, script: &str) -> String {
    sandbox.command("sh").args(["-ec", script]).run().ok().stdout
}

fn generated(sandbox: &Sandbox) -> String {
    shell(sandbox, "cd home; find toolkits shims -mindepth 1 -maxdepth 1 | sort")
}

#[test]
fn a_view_or_a_wrapper_that_was_damaged_is_made_again() {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13]);
    let project = plain_project(&sandbox, "app");
    project.cudalink(&["build"]).ok();
    let listing = "find home/toolkits home/shims -printf '%p %y %m %s %l\n' | grep -v ' d ' | sort";
    let before = shell(&sandbox, listing);

    for damage in [
        "find home/shims -type f -perm -u+x -exec truncate -s 0 {} +",
        "find home/shims -type f -perm -u+x -exec chmod a-x {} +",
        "find home/toolkits -type l -delete",
        "truncate -s 0 home/*/*/cudalink-*.toml",
        "rm -r home/shims/rustc-* home/toolkits/*/lib",
        r#"for view in home/toolkits/*; do rm -r "$view"; touch "$view"; done"#,
    ] {
        shell(&sandbox, damage);
        project.cudalink(&["run"]).ok().prints("cudart 13000");
        assert_eq!(shell(&sandbox, listing), before, "{damage}");
    }

    // What is intact is left alone.
    let times = "find home/toolkits home/shims -printf '%T@\n'";
    let before = shell(&sandbox, times);
    project.cudalink(&["build"]).ok().never_says("Compiling");
    assert_eq!(shell(&sandbox, times), before);
}

#[test]
fn what_the_stored_settings_point_at_is_made_again_too() {
    let project =
        plain_project(&Sandbox::new().with_stand_ins(&[CUDART_13]), "app").reading("CPATH");
    project.write(".cargo/config.toml", "[env]\nCPATH = '/usr/include'");
    project.cudalink(&["env", "--write"]).ok();

    let header = project.path(".cudalink/cuda-13.0/cpath/cuda.h");
    fs::remove_file(&header).unwrap();
    project.cudalink(&["exec", "--", "true"]).ok();
    assert!(header.is_file());
}

#[test]
fn only_the_views_and_wrappers_that_nothing_uses_are_removed() {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13]);
    let project = plain_project(&sandbox, "app");
    project.cudalink(&["build"]).ok();
    let for_thirteen = generated(&sandbox);

    let root = |name| sandbox.stand_in_site(name, &[CUDART_12]);
    plain_project(&sandbox, "gone").with("CUDALINK_ROOT", root("one")).cudalink(&["build"]).ok();
    sandbox.with("CUDALINK_ROOT", root("two")).cudalink(&["env", "cudart"]).ok();
    plain_project(&sandbox, "stored")
        .reading("CUDA_HOME")
        .with("CUDALINK_ROOT", root("three"))
        .cudalink(&["env", "--write"])
        .ok();
    sandbox.cudalink(&["uninstall", "--unused"]).ok().logs("nothing was removed");

    fs::remove_dir_all(sandbox.path("gone")).unwrap();
    sandbox.cudalink(&["uninstall", "--unused"]).ok().logs("Removed").logs("shims/linker-");
    assert!(sandbox.path("stored/.cudalink/cuda-12.9/toolkit/lib/libcudart.so").exists());

    shell(&sandbox, "rm -r two three");
    sandbox.cudalink(&["uninstall", "--unused"]).ok();
    assert_eq!(generated(&sandbox), for_thirteen);
}

#[test]
fn a_read_only_store_serves_every_command_that_adds_no_set() {
    let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13]);
    let sandbox = sandbox.with("XDG_CACHE_HOME", sandbox.path("cache"));
    let project = plain_project(&sandbox, "app");
    project.cudalink(&["install"]).ok();
    shell(&sandbox, "chmod -R a-w home");

    let run = |project: &Project, arguments: &[&str]| {
        without_privileges(&project.sandbox, cli()).current_dir(&project.dir).args(arguments).run()
    };
    for command in
        [&["install", "--locked"][..], &["install"], &["list"], &["uninstall", "--unused"]]
    {
        run(&project, command).ok().never_says("warning");
    }
    run(&project, &["run", "--frozen"]).ok().prints("cudart 13000");
    run(&plain_project(&sandbox, "other"), &["install"]).ok().logs("Locked");

    sandbox.with_stand_in_uv(&[NCCL_12]);
    run(&project, &["install", "nccl"]).refuses(2, "cannot write to").logs("set CUDALINK_HOME");
    shell(&sandbox, "chmod -R u+w home");
}

#[test]
fn what_one_user_adds_to_a_shared_store_is_open_to_the_others() {
    for (top_mode, set_mode_bits, file_bits) in
        [(0o2770, 0o070, 0o040), (0o1777, 0o055, 0o044), (0o700, 0, 0)]
    {
        let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13]);
        fs::create_dir(sandbox.path("home")).unwrap();
        set_mode(&sandbox.path("home"), top_mode);
        plain_project(&sandbox, "app");
        shell(&sandbox, "umask 077; cd app; cargo-cudalink install; cargo-cudalink exec -- true");

        let for_others = |path: &str| sandbox.path(path).metadata().unwrap().mode() & 0o077;
        for dir in shell(
            &sandbox,
            "find home -maxdepth 1 -type d; echo home/sets/* home/uses/* | tr ' ' '\n'",
        )
        .lines()
        {
            assert_eq!(for_others(dir), top_mode & 0o077, "{dir}");
        }
        for dir in shell(&sandbox, "find home/sets/*/* home/shims/* -type d").lines() {
            assert_eq!(for_others(dir), set_mode_bits, "{dir}");
        }
        for file in shell(&sandbox, "find home -type f ! -perm -u+x").lines() {
            assert_eq!(for_others(file) & 0o066, file_bits, "{file}");
        }
    }
}

#[test]
fn a_slow_download_holds_up_no_other_project() {
    let sandbox = Sandbox::new();
    // The download ends once `go` exists. It gives up after five minutes, should this test fail.
    let wait = format!(
        "echo waiting; for _ in $(seq 3000); do [ -e '{}' ] && exit; sleep 0.1; done; exit 1",
        text(&sandbox.path("go"))
    );
    let slow = sandbox.with_uv_that_copies(&sandbox.stand_in_site("slow", &[CUDART_12]), &wait);
    let mut download = slow
        .command(cli())
        .args(["install", "cudart", "--cuda=12"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(download.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "waiting"));

    // The running script must not be overwritten.
    fs::remove_file(sandbox.path("bin/uv")).unwrap();
    let project = plain_project(&sandbox.with_stand_in_uv(&[CUDART_13]), "app");
    project.cudalink(&["run"]).ok().prints("cudart 13000").never_says("another cudalink");
    project.cudalink(&["uninstall", "--unused"]).ok();

    sandbox.write("go", "\n");
    assert!(lines.any(|line| line.unwrap().contains("x86_64-linux/2")));
    assert!(download.wait().unwrap().success());
}

#[test]
fn cargos_setting_for_being_offline_counts_as_the_flag() {
    let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13]).with("CARGO_NET_OFFLINE", "");
    let project = plain_project(&sandbox, "app");
    let refusal = "cannot install CUDA offline";

    project.with("CARGO_NET_OFFLINE", "true").cudalink(&["build"]).refuses(2, refusal);
    project.cudalink(&["build", "--config", "net.offline=true"]).refuses(2, refusal);
    project.write(".cargo/config.toml", "[net]\noffline = true");
    project.cudalink(&["build"]).refuses(2, refusal);
    project.cudalink(&["install"]).ok().logs("--offline").logs("is not written offline");

    let online =
        project.with("CARGO_NET_OFFLINE", "false").with("CUDALINK_HOME", sandbox.path("new"));
    online.cudalink(&["build"]).ok().logs("Installed").never_says("--offline");
}

#[test]
fn an_add_on_that_another_project_brings_moves_no_build() {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_12]);
    let add_set = |number, wheels| {
        let set = sandbox.stand_in_site(&format!("home/sets/x86_64-linux/{number}"), wheels);
        write(&set.join("cudalink-set.toml"), "format = 1\nnames = []\nfor-lock = true");
    };
    let nccl_13 = sandbox.path("home/sets/x86_64-linux/1/nvidia_nccl_cu13-2.20.5.dist-info");
    add_set(1, &[CUDART_13, NCCL_12]);
    fs::rename(nccl_13.with_file_name("nvidia_nccl_cu12-2.20.5.dist-info"), &nccl_13).unwrap();
    sandbox.cudalink(&["doctor", "cudart", "nccl"]).ok().prints("chooses CUDA 13.0");

    // This would complete the active venv, which comes first in the search.
    add_set(2, &[NCCL_12]);
    sandbox.cudalink(&["doctor", "cudart", "nccl"]).ok().prints("chooses CUDA 13.0");
    sandbox.cudalink(&["uninstall", "1"]).ok();
    sandbox.cudalink(&["doctor", "cudart", "nccl"]).ok().prints("chooses CUDA 12.9");
}
