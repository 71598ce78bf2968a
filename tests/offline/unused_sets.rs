//! `uninstall --unused` removes a set only if nothing can need it, and says why it keeps one.

use crate::prelude::*;
use cudalink_tests::stand_ins::{CUDART_12, CUDART_13};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const SET: &str = "home/sets/x86_64-linux/1";

fn with_one_set() -> Sandbox {
    let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13]);
    sandbox.cudalink(&["install", "cudart"]).ok();
    sandbox
}

/// A project without the helper whose program links the runtime.
fn plain_project(sandbox: &Sandbox) -> Project {
    let project = Project::bare(sandbox, "app", "[package.metadata.cudalink]\nlink = 'cudart'");
    project.write("src/main.rs", fs::read(fixture("programs/cudart.rs")).unwrap());
    project.with("CARGO_TARGET_DIR", sandbox.path("built"))
}

/// The same project in a shell whose venv comes before the set.
fn with_another_cuda(project: &Project) -> Project {
    Project { sandbox: project.sandbox.with_stand_ins(&[CUDART_12]), ..project.clone() }
}

#[track_caller]
fn assert_kept(sandbox: &Sandbox, why: &str) {
    sandbox.cudalink(&["uninstall", "--unused"]).ok().logs("Keeping x86_64-linux/1").logs(why);
    sandbox.cudalink(&["list"]).ok().prints(why).never_says("unused:");
    assert!(sandbox.path(SET).exists());
}

#[track_caller]
fn assert_removed(sandbox: &Sandbox) {
    let records_reads = sandbox.path(SET).join("cudalink-use-mark.toml").exists();
    if !records_reads {
        eprintln!("this file system has no access times, so the set must be kept");
        return assert_kept(sandbox, "nothing records whether plain cargo");
    }
    sandbox.cudalink(&["uninstall", "--unused"]).ok().logs("Removed x86_64-linux/1");
    assert!(!sandbox.path(SET).exists());
}

#[test]
fn a_set_that_was_only_looked_at_goes() {
    let sandbox = with_one_set();
    sandbox.cudalink(&["doctor"]).ok();
    sandbox.cudalink(&["list"]).ok().prints("unused:");
    assert_removed(&sandbox);
}

#[test]
fn an_installed_tool_keeps_its_set_after_its_project_has_moved_on() {
    let sandbox = with_one_set();
    let project = plain_project(&sandbox);
    let tools = sandbox.path("tools");
    let install = ["exec", "--", "cargo", "install", "--path=.", "--debug", "--root", text(&tools)];
    project.cudalink(&install).ok();
    with_another_cuda(&project).cudalink(&["build"]).ok();

    assert_kept(&sandbox, "`cargo install` in");
    run_bare(&tools.join("bin").join(&project.name)).ok().prints("cudart 13000");
    sandbox.cudalink(&["uninstall", "1"]).ok().logs("Removed");
}

#[test]
fn a_target_directory_that_cannot_be_listed_may_hide_a_program() {
    let sandbox = with_one_set();
    let project = plain_project(&sandbox);
    project.cudalink(&["build"]).ok();
    with_another_cuda(&project).cudalink(&["build"]).ok();

    // Root can read every directory, but not a symlink that leads to itself.
    let built = sandbox.path("built");
    fs::remove_dir_all(&built).unwrap();
    std::os::unix::fs::symlink(&built, &built).unwrap();
    sandbox.cudalink(&["uninstall", "--unused"]).refuses(2, "cannot look for programs");

    fs::remove_file(built).unwrap();
    assert_removed(&sandbox);
}

#[test]
fn settings_that_a_shell_got_keep_their_set() {
    let sandbox = with_one_set();
    sandbox.cudalink(&["env"]).ok();
    assert_kept(&sandbox, "`cargo cudalink env` in");
}

#[test]
fn a_program_in_a_target_directory_keeps_its_set_until_it_is_built_again() {
    let sandbox = with_one_set();
    let project = plain_project(&sandbox);
    project.cudalink(&["build", "--release"]).ok();
    with_another_cuda(&project).cudalink(&["build"]).ok();
    assert_kept(&sandbox, &format!("release/{} loads from it", project.name));

    with_another_cuda(&project).cudalink(&["build", "--release"]).ok();
    assert_removed(&sandbox);
}

#[test]
fn a_project_that_is_out_of_reach_keeps_its_set() {
    let sandbox = with_one_set();
    let project = plain_project(&sandbox);
    project.cudalink(&["env", "--write"]).ok();

    set_mode(&project.dir, 0o000);
    let run = without_privileges(&sandbox, cli()).args(["uninstall", "--unused"]).run();
    set_mode(&project.dir, 0o755);
    run.ok().logs("may use it, and cannot be read");

    fs::rename(&project.dir, sandbox.path("moved")).unwrap();
    assert_kept(&sandbox, "was moved or deleted");
}

#[test]
fn a_lost_project_does_not_keep_a_set_that_it_never_used() {
    let sandbox = with_one_set();
    let project = with_another_cuda(&plain_project(&sandbox));
    project.cudalink(&["env", "--write"]).ok();
    fs::remove_dir_all(&project.dir).unwrap();
    assert_removed(&sandbox);
}

#[test]
fn a_command_that_is_running_keeps_its_set() {
    // `make` is watched, and any other program takes the process's place.
    let sandbox = with_one_set();
    for name in ["make", "other"] {
        sandbox.script(&format!("bin/{name}"), "echo ready; read line");
        let mut command = sandbox.command(cli());
        command.args(["exec", "-q", "--", name]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();

        assert_kept(&sandbox, "a command that is running uses it");
        child.wait().unwrap();
        sandbox.cudalink(&["list"]).ok().never_says("is running");
    }
}

#[test]
fn plain_cargo_in_an_unknown_project_keeps_its_set() {
    let sandbox = with_one_set();
    sandbox.project(LINK_CUDART, "cudart").run_setup().ok().prints("libcudart.so.13");
    assert_kept(&sandbox, "plain cargo has built with it");
}

#[test]
fn a_set_whose_uses_were_never_recorded_is_kept() {
    let sandbox = with_one_set();
    fs::remove_file(sandbox.path(SET).join("cudalink-use-mark.toml")).unwrap();
    assert_kept(&sandbox, "nothing records whether plain cargo has built with it");
}

/// Locks a project, builds it with plain cargo in `built`, and then drops the lock.
fn build_through_a_lock(sandbox: &Sandbox, target_dir_at_install: &str) -> Project {
    let project = sandbox.project(LINK_CUDART, "cudart");
    project
        .with("CARGO_TARGET_DIR", sandbox.path(target_dir_at_install))
        .cudalink(&["install"])
        .ok();

    let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    project.run_setup_for(&triple, &sandbox.path("built/debug/build/app/out")).ok();
    fs::remove_file(project.path("cudalink.lock")).unwrap();
    project
}

/// Builds a program at `path` that loads from the set.
fn program_on_the_set(sandbox: &Sandbox, path: &str) -> PathBuf {
    let lib = sandbox.path(SET).join("nvidia/cu13/lib");
    sandbox.cc().program(path, MAIN, &[&rpath(lib)])
}

#[test]
fn plain_cargo_in_a_target_directory_that_is_not_known_keeps_the_locked_set() {
    let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13]);
    build_through_a_lock(&sandbox, "another");
    assert_kept(&sandbox, "plain cargo has built with it");
}

#[test]
fn a_target_directory_that_was_set_at_install_is_searched_for_programs() {
    let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13]);
    build_through_a_lock(&sandbox, "built");
    let program = program_on_the_set(&sandbox, "built/debug/app");
    assert_kept(&sandbox, "debug/app loads from it");

    fs::remove_file(program).unwrap();
    assert_removed(&sandbox);
}

#[test]
fn a_tool_in_cargos_install_root_keeps_its_set() {
    let sandbox = with_one_set();
    program_on_the_set(&sandbox, "tools/bin/tool");
    assert_kept(&sandbox.with("CARGO_INSTALL_ROOT", sandbox.path("tools")), "tool loads from it");

    sandbox.write(".cargo/config.toml", "install.root = 'tools'");
    assert_kept(&sandbox, "tool loads from it");
}

#[test]
fn a_program_that_opens_a_library_by_its_path_keeps_the_set() {
    use cudalink_build::internal::link::lazy::{LIBRARY_MARK, NOTE_FEATURE};
    let sandbox = with_one_set();
    let project = plain_project(&sandbox);
    project.cudalink(&["build"]).ok();
    with_another_cuda(&project).cudalink(&["build"]).ok();

    // This is what the dependent of a lazy crate holds.
    let library = sandbox.path(SET).join("libcudart.so.13");
    let list =
        format!("char list[] = \"{LIBRARY_MARK}\\0libcudart.so.13\\0{}\\0\";", text(&library));
    let source = [&dlopen_note("libcudart.so.13", NOTE_FEATURE), &list, MAIN].concat();
    let program = sandbox.cc().program("built/release/dependent", &source, &[]);
    assert_kept(&sandbox, "release/dependent loads from it");

    fs::remove_file(program).unwrap();
    assert_removed(&sandbox);
}
