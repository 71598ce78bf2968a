//! Files that release 0.1.0 wrote, kept in `fixtures/stored-0.1.0`.
//!
//! They are as it wrote them, but for `@SANDBOX@` in place of the directory that it worked in.

use crate::snapshots::{app, app_with_table};
use crate::transcript::files_below;
use cudalink_tests::c::rpath;
use cudalink_tests::stand_ins::{CUDART_12, CUDART_13, NCCL_12, NVRTC_13};
use cudalink_tests::{Project, Sandbox, copy_tree, fixture, run_bare, symlink, text, write};
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

const SET: &str = "home/sets/x86_64-linux/1";

fn sample(sandbox: &Sandbox, name: &str) -> String {
    let content = fs::read_to_string(fixture("stored-0.1.0").join(name)).unwrap();
    content.replace("@SANDBOX@", text(&sandbox.dir))
}

fn in_a_later_format(sample: &str) -> String {
    sample.replace("format = 1", "format = 2")
}

#[track_caller]
fn assert_contains(output: &str, expected: &str) {
    assert!(output.contains(expected), "expected `{expected}` in:\n{output}");
}

#[test]
fn an_installed_set_is_chosen_and_carried_into_the_next() {
    let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13, NVRTC_13]);
    let set = sandbox.stand_in_site(SET, &[CUDART_13]);
    write(&set.join("cudalink-set.toml"), sample(&sandbox, "cudalink-set.toml"));
    let before = files_below(&set);

    let doctor = sandbox.cudalink(&["doctor", "cudart", "--message-format=json"]).ok().json();
    assert_eq!(doctor["choices"][0]["chosen"]["root"], text(&set));

    // Only the set's list of names tells that the next set needs the runtime too.
    let install = sandbox.cudalink(&["install", "nvrtc"]).ok();
    assert_contains(&install.stderr, "cudart");
    assert!(files_below(&set) == before);
}

#[test]
fn an_installed_set_of_a_later_format_is_passed_over() {
    let sandbox = Sandbox::new().with_stand_in_uv(&[CUDART_13]);
    let set = sandbox.stand_in_site(SET, &[CUDART_13]);
    write(
        &set.join("cudalink-set.toml"),
        in_a_later_format(&sample(&sandbox, "cudalink-set.toml")),
    );
    let before = files_below(&set);

    assert_contains(&sandbox.cudalink(&["doctor", "cudart"]).exits(1).stdout, "it has format 2");
    sandbox.cudalink(&["install", "cudart"]).ok();
    assert!(files_below(&set) == before);
}

/// Git cannot hold the view's absolute symlinks, so the sample lists them.
fn toolkit_view(sandbox: &Sandbox) -> PathBuf {
    let view = sandbox.path("home/toolkits/cuda-13.0-0123456789abcdef");
    write(&view.join("cudalink-view.toml"), sample(sandbox, "view/cudalink-view.toml"));
    for line in sample(sandbox, "view/symlinks.txt").lines() {
        let (name, target) = line.split_once(" -> ").unwrap();
        symlink(target, &view.join(name));
    }
    view
}

#[test]
fn a_toolkit_view_still_serves_as_cuda_home() {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13, NVRTC_13]);
    let view = toolkit_view(&sandbox);
    let before = files_below(&view);

    let through_view = sandbox.with("VIRTUAL_ENV", "").with("CUDA_HOME", &view);
    let setup = app_with_table(&through_view, r#"link = ["cudart", "nvrtc"]"#).run_setup().ok();
    assert_contains(&setup.stdout, "CUDALINK_LIB_NVRTC=libnvrtc.so.13");

    sandbox.cudalink(&["env", "cudart"]).ok();
    assert!(files_below(&view) == before);
}

#[test]
fn a_toolkit_view_of_a_later_format_is_left_alone() {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13]);
    sandbox.cudalink(&["env", "cudart"]).ok();
    let view = sandbox.path("home/toolkits").read_dir().unwrap().next().unwrap().unwrap().path();
    let marker = sample(&sandbox, "view/cudalink-view.toml");
    assert!(fs::read_to_string(view.join("cudalink-view.toml")).unwrap().starts_with(&marker));

    write(&view.join("cudalink-view.toml"), in_a_later_format(&marker));
    let before = files_below(&view);
    sandbox.cudalink(&["env", "cudart"]).ok();
    assert!(files_below(&view) == before);
}

/// A crate with no table, whose dependency left this receipt about a venv that is not active.
fn dependent(sandbox: &Sandbox, receipt: &str) -> Project {
    let sandbox = sandbox.with_stand_ins(&[CUDART_12, NCCL_12]).with("VIRTUAL_ENV", "");
    let path = sandbox.write("sys-out/cudalink-receipt.toml", receipt);
    app(&sandbox, "").with("DEP_SYS_CUDALINK_RECEIPT", path)
}

#[test]
fn a_receipt_is_taken_over_whole() {
    let sandbox = Sandbox::new();
    let receipt = sample(&sandbox, "cudalink-receipt.toml");
    dependent(&sandbox, &receipt).run_setup().ok();

    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    let as_data = |text: &str| {
        let document: toml_edit::DocumentMut = text.parse().unwrap();
        let mut lines: Vec<String> = document.to_string().lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    let own = read("out/cudalink-receipt.toml");
    assert_eq!(as_data(&own), as_data(&receipt.replace(r#""sys""#, r#""app""#)));
    assert_eq!(read("sys-out/cudalink-receipt.toml"), receipt);
}

#[test]
fn a_receipt_of_a_later_format_is_refused() {
    let sandbox = Sandbox::new();
    let receipt = in_a_later_format(&sample(&sandbox, "cudalink-receipt.toml"));
    let setup = dependent(&sandbox, &receipt).run_setup().exits(1);
    assert_contains(&setup.stderr, "it has format 2");
}

fn cached_kernel(sandbox: &Sandbox, cache: &str) -> Project {
    let table = "kernels = { sources = \"a.cu\", context = \"cpu\" }";
    let project =
        app_with_table(&sandbox.with("CUDALINK_KERNEL_CACHE", sandbox.path(cache)), table);
    project.write("a.cu", "extern \"C\" int answer() { return 42; }\n");
    project
}

#[test]
fn a_kernel_cache_is_shared_and_its_files_stay_as_they_are() {
    let sandbox = Sandbox::new();
    let old_cache = fixture("stored-0.1.0/kernel-cache");
    copy_tree(&old_cache, &sandbox.path("shared"));

    let project = cached_kernel(&sandbox, "shared");
    project.run_setup().ok();
    project.with("CUDALINK_LAUNCHER", sandbox.script("never-compile", "exit 1")).run_setup().ok();

    let after = files_below(&sandbox.path("shared"));
    assert!(files_below(&old_cache).iter().all(|file| after.contains(file)));
}

#[test]
fn a_kernel_cache_of_a_later_format_is_refused() {
    let sandbox = Sandbox::new();
    copy_tree(&fixture("stored-0.1.0/kernel-cache"), &sandbox.path("cache"));
    let marker = in_a_later_format(&sample(&sandbox, "kernel-cache/cudalink-cache.toml"));
    sandbox.write("cache/cudalink-cache.toml", marker);
    let before = files_below(&sandbox.path("cache"));

    let setup = cached_kernel(&sandbox, "cache").run_setup().exits(1);
    assert_contains(&setup.stderr, "it has format 2");
    assert!(files_below(&sandbox.path("cache")) == before);
}

/// Makes `app`, and a `dist` whose files have the sizes and times that the ledger records.
fn earlier_bundle(sandbox: &Sandbox, ledger: &str) {
    let library = sandbox.cc().library("lib/libf.so.1", "int f(void) { return 0; }", &[]);
    let source = "int f(void); int main(void) { return f(); }";
    sandbox.cc().program("app", source, &[text(&library), &rpath(sandbox.path("lib"))]);

    sandbox.write("dist/.cudalink-bundle.toml", ledger);
    let document: toml_edit::DocumentMut = ledger.parse().unwrap();
    for (name, stamp) in document["files"].as_table().unwrap() {
        let (size, seconds) = stamp.as_str().unwrap().split_once(' ').unwrap();
        let path = sandbox.write(&format!("dist/{name}"), vec![0; size.parse().unwrap()]);
        let time = UNIX_EPOCH + Duration::from_secs(seconds.parse().unwrap());
        File::open(path).unwrap().set_modified(time).unwrap();
    }
}

#[test]
fn a_bundle_ledger_tells_which_files_may_be_replaced() {
    let sandbox = Sandbox::new();
    earlier_bundle(&sandbox, &sample(&sandbox, "cudalink-bundle.toml"));

    let bundle = sandbox.cudalink(&["bundle", "app", "--out", "dist"]).ok();
    assert_contains(&bundle.stderr, "stay in dist: lib/libold.so.1");
    run_bare(&sandbox.path("dist/bin/app")).ok();

    let ledger = fs::read_to_string(sandbox.path("dist/.cudalink-bundle.toml")).unwrap();
    assert_contains(&ledger, "lib/libold.so.1");
}

#[test]
fn a_bundle_ledger_of_a_later_format_is_refused() {
    let sandbox = Sandbox::new();
    earlier_bundle(&sandbox, &in_a_later_format(&sample(&sandbox, "cudalink-bundle.toml")));
    let before = files_below(&sandbox.path("dist"));

    let bundle = sandbox.cudalink(&["bundle", "app", "--out", "dist"]).exits(2);
    assert_contains(&bundle.stderr, "it has format 2");
    assert!(files_below(&sandbox.path("dist")) == before);
}
