//! A lock with entries for several CUDA majors.

use crate::prelude::*;

const LOCK: &str = "cudalink.lock";

const BY_FEATURE: &str = r#"link = [
    { name = "cudart", version = "12.6", feature = "cu12" },
    { name = "cudart", version = "13.0", feature = "cu13" },
]
[features]
default = ["cu13"]
cu12 = []
cu13 = []"#;

const CU12: [&str; 3] = ["--no-default-features", "--features", "cu12"];

fn project(table: &str) -> Project {
    Sandbox::new().with_callers_path().project(table, "cudart")
}

/// Chooses CUDA as `build --locked` does, but compiles nothing.
fn exec_locked(project: &Project, flags: &[&str]) -> Run {
    project.cudalink(&[&["exec", "--locked"], flags, &["--", "true"]].concat())
}

fn releases(project: &Project) -> Vec<String> {
    let lock = project.read(LOCK);
    lock.lines()
        .filter_map(|line| line.strip_prefix("cuda = "))
        .map(|value| value.replace('"', ""))
        .collect()
}

#[test]
fn a_feature_that_demands_another_major_adds_an_entry() {
    let project = project(BY_FEATURE);
    project.cudalink(&["install"]).ok();
    let with_cu12 = |command: &[&str]| project.cudalink(&[command, &CU12].concat());
    with_cu12(&["install", "--locked"]).refuses(2, "it has only CUDA 13.0");
    with_cu12(&["install"]).ok().never_says("warning");
    assert_eq!(releases(&project), ["12.6", "13.0"]);

    let clone = project.clone_elsewhere().with("CUDALINK_REQUIRE", "1");
    clone.cudalink(&[&["install", "--locked"][..], &CU12].concat()).ok().never_says("13.0");
    run_bare(&clone.artifacts(&[&["build"][..], &CU12].concat())[0]).ok().prints("cudart 12060");
    exec_locked(&clone, &[]).ok().logs("Using CUDA 13.0");
    clone.cudalink(&["uninstall", "--unused"]).ok().never_says("Removed x86_64");
    assert_eq!(clone.read(LOCK), project.read(LOCK));
}

#[test]
fn features_that_contradict_each_other_are_both_named() {
    let project = project(BY_FEATURE);
    let runs = [
        project.cudalink(&["install", "--all-features"]),
        project.cudalink(&["build", "--features", "cu12"]),
        project.cargo(&["build", "--all-features"]),
    ];
    for run in runs {
        run.fails().logs("feature `cu12` asks for cudart 12.6").logs("feature `cu13` asks for");
    }
    assert!(!project.path(LOCK).exists());
}

#[test]
fn a_variable_or_the_target_chooses_and_otherwise_the_newest_is_taken() {
    let project = project(LINK_CUDART);
    project.cudalink(&["install", "--cuda=13.0"]).ok();
    project.cudalink(&["install", "--add", "--cuda=12.6"]).ok().never_says("warning");

    project.run_bare().ok().prints("cudart 13000");
    project.with("CUDALINK_CUDA_VERSION", "12").run_bare().ok().prints("cudart 12060");
    exec_locked(&project, &["--gpu=sm_70"]).ok().logs("Using CUDA 12.6");
    let eleven = project.with("CUDALINK_CUDA_VERSION", "11");
    eleven.cudalink(&["build", "--locked"]).refuses(2, "the project needs CUDA 11");

    // Each entry moves by itself.
    project.cudalink(&["install", "--cuda=12.9"]).ok();
    project.set_table("link = ['cudart', 'nvtx']");
    project.cudalink(&["install"]).ok().logs("CUDA 12 is out of date: it lacks nvtx");
    project.cudalink(&["install", "--cuda=12"]).ok().never_says("warning");
    assert_eq!(releases(&project), ["12.9", "13.0"]);
}

#[test]
fn an_entry_goes_when_the_table_rules_it_out_or_when_it_is_dropped() {
    let project = project("link = 'cudart'\ncuda-version = 13.0");
    project.cudalink(&["install"]).ok();
    project.set_table("link = 'cudart'\ncuda-version = 12.6");
    project.cudalink(&["install"]).ok();
    let only_twelve = project.read(LOCK);
    assert_eq!(releases(&project), ["12.6"]);

    project.set_table(LINK_CUDART);
    project.cudalink(&["install", "--add", "--cuda=13.0", "nvtx"]).ok();
    project.cudalink(&["install", "--drop=cudart"]).refuses(2, "the project needs it");
    project.cudalink(&["install", "--drop=nvtx"]).ok();
    assert!(!project.read(LOCK).contains("nvtx"));

    project.cudalink(&["install", "--drop=13", "--locked"]).refuses(2, "--locked forbids");
    project.cudalink(&["install", "--drop=11"]).refuses(2, "it has CUDA 12 and 13");
    project.cudalink(&["install", "--drop=13", "--dry-run"]).ok().logs("Would drop");
    project.cudalink(&["install", "--drop=13"]).ok();
    project.cudalink(&["install", "--drop=12"]).refuses(2, "last entry");
    assert_eq!(project.read(LOCK), only_twelve);
}

#[test]
fn a_dependency_that_takes_another_major_gets_advice_that_cures_it() {
    let sandbox = Sandbox::new().with_callers_path();
    let sys = Project::new(&sandbox, "sys", LINK_CUDART, "empty");
    sys.replace_in("Cargo.toml", "edition", "links = 'cudalink-majors-test'\nedition");
    sys.write("src/lib.rs", "");
    let table = format!("{BY_FEATURE}\n[dependencies]\n{} = {{ path = '../sys' }}", sys.name);
    let project = sandbox.project(&table, "cudart");
    let project = project.with("PWD", &project.dir);
    project.cudalink(&["install"]).ok();
    project.cudalink(&[&["install"][..], &CU12].concat()).ok();

    exec_locked(&project, &CU12).ok().logs("Using CUDA 12.6");
    project.cargo(&[&["build"][..], &CU12].concat()).fails().logs("set CUDALINK_CUDA_VERSION");
    let chosen = project.with("CUDALINK_CUDA_VERSION", "12");
    run_bare(&chosen.artifacts(&[&["build"][..], &CU12].concat())[0]).ok().prints("cudart 12060");
}

#[test]
fn stored_settings_for_the_other_major_are_refused_under_locked() {
    let project = project(LINK_CUDART).reading("CUDA_PATH");
    project.cudalink(&["install", "--cuda=12.6"]).ok();
    project.cudalink(&["install", "--add", "--cuda=13.0"]).ok();
    project.cudalink(&["env", "--write"]).ok();

    let twelve = project.with("CUDALINK_CUDA_VERSION", "12");
    twelve.cudalink(&["build", "--locked"]).refuses(2, "forces CUDA 13.0");
    twelve.cudalink(&["env", "--write"]).ok();
    exec_locked(&twelve, &[]).ok().logs("Using CUDA 12.6");
    twelve.run_bare().ok().prints("cudart 12060");
}

#[test]
fn features_that_choose_cudarcs_major_get_an_entry_each() {
    let project = with_cudarc(
        &bare_machine(),
        "0.19.5",
        "nvrtc",
        "cudarc::nvrtc::compile_ptx(\"\").unwrap()",
    );
    let dependency = "cudarc = { version = '0.19.5', default-features = false, features = ['std', 'nvrtc', 'dynamic-loading'] }";
    let features = "default = ['cu13']\ncu12 = ['cudarc/cuda-12080']\ncu13 = ['cudarc/cuda-13000']";
    project.set_manifest(&format!("[dependencies]\n{dependency}\n[features]\n{features}"));

    project.cudalink(&["init"]).ok().never_says("cuda-version");
    project.cudalink(&["install"]).ok();
    project.cudalink(&[&["install"][..], &CU12].concat()).ok();
    assert_eq!(releases(&project).len(), 2);
    run_bare(&project.artifacts(&[&["build"][..], &CU12].concat())[0]).ok();

    // A table that knows nothing of the features loses no entry either.
    project.set_table(&format!(
        "load = 'nvrtc'\n[dependencies]\n{dependency}\n[features]\n{features}"
    ));
    project.cudalink(&["install", "--drop=12"]).ok();
    project.cudalink(&[&["install"][..], &CU12].concat()).ok();
    assert_eq!(releases(&project).len(), 2);
    for command in ["install", "build"] {
        project
            .cudalink(&[command, "--features=cu12"])
            .refuses(2, "`cuda-12080`")
            .logs("`cuda-13000`");
    }
}

#[test]
fn a_named_file_is_judged_by_the_given_features_and_by_its_own_platform() {
    let project = project(BY_FEATURE);
    project.cudalink(&[&["install"][..], &CU12].concat()).ok();
    project.cudalink(&["install"]).ok();
    let thirteen = project.binary_at("thirteen");

    project.cudalink(&["audit", "--locked", text(&thirteen)]).ok();
    let for_twelve = [&["audit", "--locked", text(&thirteen)][..], &CU12].concat();
    project.cudalink(&for_twelve).refuses(2, "is not of the set");

    let for_windows = ["install", "--target=x86_64-pc-windows-msvc", "--message-format=json"];
    let installed = project.cudalink(&for_windows).ok().json();
    let dll = Path::new(installed["libraries"][0]["path"].as_str().unwrap());
    project.write("dist/cudart64_13.dll", fs::read(dll).unwrap());
    project.write("dist/app.exe", handmade::exe(&["cudart64_13.dll"]));
    project.cudalink(&["audit", "--locked", "dist", "--allow=missing-symbol"]).ok();
}
