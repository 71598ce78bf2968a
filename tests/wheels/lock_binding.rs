//! `--locked`, `--frozen` and `CUDALINK_REQUIRE` make the lock binding.

use crate::prelude::*;

/// A clone of a project that has locked CUDA 12.6, in a shell whose venv has CUDA 13.
fn clone_beside_another_cuda() -> Project {
    let project = Sandbox::new().with_callers_path().project(LINK_CUDART, "cudart");
    project.cudalink(&["install", "--cuda", "12.6"]).ok();
    let clone = project.clone_elsewhere();
    clone.with("VIRTUAL_ENV", clone.sandbox.venv("venv", &[CUDART_13]))
}

#[test]
fn every_command_takes_the_locked_set_or_fails() {
    let clone = clone_beside_another_cuda();
    for command in [&["build"][..], &["audit"], &["bundle", "--out=dist"], &["exec", "--", "true"]]
    {
        let frozen = [&command[..1], &["--frozen"], &command[1..]].concat();
        clone.cudalink(&frozen).refuses(2, "is not installed").logs("offline");
    }
    clone.cudalink(&["env", "--locked"]).refuses(2, "--locked forbids using");
    clone.cudalink(&["doctor", "--locked"]).exits(1);
    clone.cudalink(&["doctor"]).ok();

    clone.cudalink(&["bundle", "--locked", "--out=dist"]).ok().logs("Installed cudart (CUDA 12.6)");
    run_bare(&clone.path("dist/bin").join(&clone.name)).ok().prints("cudart 12060");
    clone.cudalink(&["audit", "--frozen", "dist"]).ok();
    clone.cudalink(&["exec", "--locked", "nvrtc", "--", "true"]).refuses(2, "it lacks nvrtc");
}

#[test]
fn the_helper_fails_under_require_unless_something_outranks_the_lock() {
    let clone = clone_beside_another_cuda();
    let venv = clone.sandbox.path("venv");
    clone.build().ok().logs("is not installed");

    let clone = clone.with("CUDALINK_REQUIRE", "1");
    clone.build().fails().logs("CUDALINK_REQUIRE forbids using").logs("cargo cudalink install");
    clone.cudalink(&["build", "--offline"]).refuses(2, "is not installed");

    clone.sandbox.site(&format!("pip-build-env-a/overlay/{SITE}"), &[CUDART_13]);
    for outranked in [
        clone.with("CUDALINK_ROOT", &venv),
        clone.with("CONDA_BUILD", "1").with("PREFIX", &venv),
        clone.with("PYTHONPATH", clone.sandbox.path("pip-build-env-a/site")),
    ] {
        outranked.run_setup().ok().prints("libcudart.so.13");
        outranked.cudalink(&["audit", "--frozen"]).ok();
    }

    clone.cudalink(&["install"]).ok();
    clone.run_bare().ok().prints("cudart 12060");
}

#[test]
fn a_file_that_was_built_against_another_cuda_is_refused() {
    let clone = clone_beside_another_cuda();
    let early = clone.binary_at("early");
    clone.cudalink(&["bundle", text(&early), "--out=early-dist"]).ok();
    clone.cudalink(&["install"]).ok();

    for command in [
        &["audit", text(&early)][..],
        &["audit", "early-dist"],
        &["bundle", text(&early), "--out=dist"],
    ] {
        clone.cudalink(&[command, &["--locked"]].concat()).refuses(2, "which is not of the set");
        assert!(!clone.path("dist").exists());
    }
    clone.cudalink(&["audit", text(&early)]).ok();
    clone.cudalink(&["audit", "--locked", text(&clone.binary_at("late"))]).ok();
}

#[test]
fn a_set_that_has_changed_gets_no_lock_and_is_replaced() {
    let sandbox = Sandbox::new().with_callers_path();
    sandbox.cudalink(&["install", "cudart", "--cuda=13.0"]).ok();
    let library = |set| {
        sandbox.path(&format!("home/sets/x86_64-linux/{set}/nvidia/cu13/lib/libcudart.so.13"))
    };
    let mut content = fs::read(library(1)).unwrap();
    let middle = content.len() / 2;
    content[middle] ^= 1;
    fs::write(library(1), content).unwrap();

    let project = sandbox.project(LINK_CUDART, "cudart");
    project
        .cudalink(&["install"])
        .ok()
        .logs("libcudart.so.13 in")
        .logs("has changed")
        .logs("x86_64-linux/2");

    // A file that is lost later is noticed too.
    fs::remove_file(library(2).with_file_name("../include/cuda_fp16.h")).unwrap();
    project.cudalink(&["install", "--locked"]).ok().logs("cuda_fp16.h").logs("x86_64-linux/3");
    project.cudalink(&["install", "--locked"]).ok().logs("Fresh").never_says("warning");
}

#[test]
fn projects_that_share_a_sys_crate_and_a_target_directory_keep_their_own_locks() {
    let sandbox = Sandbox::new().with_callers_path();
    let sys = Project::new(&sandbox, "sys", LINK_CUDART, "empty");
    sys.replace_in("Cargo.toml", "edition", "links = 'cudalink-shared-test'\nedition");
    sys.write("src/lib.rs", "");

    let dependency = format!("[dependencies]\n{} = {{ path = '../sys' }}", sys.name);
    let projects = [("first", "12.6", "cudart 12060"), ("second", "12.9", "cudart 12090")].map(
        |(dir, release, output)| {
            let project = Project::new(&sandbox, dir, &dependency, "cudart");
            project.cudalink(&["install", "--cuda", release]).ok();
            (project.with("PWD", &project.dir), output)
        },
    );
    let take_turns = || {
        for (project, output) in projects.iter().cycle().take(3) {
            project.run_bare().ok().prints(output);
        }
    };
    take_turns();

    // With the variable that `init` stores, the shell's directory no longer matters.
    for (project, _) in &projects {
        project.cudalink(&["init"]).ok().logs("set CUDALINK_LOCK");
    }
    take_turns();
    let first = &projects[0].0;
    assert!(!first.with("PWD", first.path("src")).rebuilds());
}

#[test]
fn a_project_without_a_lock_keeps_its_cuda_when_others_are_built() {
    let sandbox = bare_machine();
    let project = |dir, table| Project::new(&sandbox, dir, table, "cudart");
    let uses = |project: &Project, release| {
        project.cudalink(&["exec", "--", "true"]).ok().logs(format!("Using CUDA {release}"));
    };

    uses(&project("first", "link = 'cudart 12.6'"), "12.6");
    let steady = project("steady", "link = 'cudart'\nload = 'cufile'\ncuda-version = 13.0");
    uses(&steady, "13.0");
    steady.set_table("link = 'cudart'\nload = 'cufile'");
    uses(&project("third", "link = 'cudart 12.9'\nload = 'cufile'"), "12.9");

    uses(&steady, "13.0");
    steady.run_bare().ok().prints("cudart 13000");

    // Only an install for all builds moves it.
    sandbox.cudalink(&["install", "cudart", "cufile", "--cuda=12.9"]).ok().logs("Fresh");
    uses(&steady, "12.9");
}

#[test]
fn a_static_library_in_a_file_that_was_built_earlier_is_not_vouched_for() {
    let table = "link = [{ name = 'cudart', static = true }]\ncuda-version = 13.0";
    let project = Sandbox::new().with_callers_path().project(table, "cudart");
    project.cudalink(&["install"]).ok();

    project.cudalink(&["audit", "--locked"]).ok().never_says("cannot tell");
    let named = project.cudalink(&["audit", "--locked", text(&project.binary())]).ok();
    named.logs("cannot tell whether the named files were linked with the locked static cudart");
}
