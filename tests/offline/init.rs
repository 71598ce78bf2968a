//! `init` on workspaces, and on build scripts that were there before.

use crate::prelude::*;

/// An app that reaches CUDA through a wrapper and a `-sys` crate, and a tool that does not use it.
fn chain() -> Project {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let rest =
        "[dependencies]\nchain-wrapper = { path = 'wrapper' }\n[workspace]\nmembers = ['tool']";
    let app = Project::bare(&sandbox, "app", rest);
    let manifest = |name: &str| format!("[package]\nname = 'chain-{name}'\nedition = '2024'\n");

    app.write("src/main.rs", "fn main() { chain_wrapper::main() }");
    app.write(
        "wrapper/Cargo.toml",
        manifest("wrapper") + "[dependencies.chain-sys]\npath = '../sys'",
    );
    app.write("wrapper/src/lib.rs", "pub use chain_sys::main;\n#[test] fn runs() { main() }");
    app.write("sys/Cargo.toml", manifest("sys"));
    app.write("sys/src/lib.rs", CALLS_CUDART);
    app.write("tool/Cargo.toml", manifest("tool"));
    app.write("tool/src/main.rs", "fn main() {}");
    app
}

#[test]
fn each_crate_of_a_chain_works() {
    let app = chain();
    app.cudalink(&["init"]).ok().never_says("tool/").never_says("warning");
    app.cudalink(&["init"]).ok().logs("nothing was changed");

    app.run_bare().ok().prints("12090");
    app.cargo(&["test", "-p", "chain-wrapper"]).ok().prints("1 passed");
    app.audit(&["--workspace"]).is_clean();
    app.audit(&["-p", "chain-wrapper", "--tests"]).is_clean();
}

#[test]
fn the_whole_workspace_is_set_up_where_it_uses_cuda() {
    let app = chain();
    app.cudalink(&["init", "--workspace"]).ok().never_says("warning");

    for (dir, is_set_up) in [(".", false), ("wrapper", false), ("sys", true), ("tool", false)] {
        assert_eq!(app.path(dir).join("build.rs").exists(), is_set_up, "{dir}");
    }
}

#[test]
fn it_says_when_it_recognised_nothing() {
    let project = Project::bare(&Sandbox::new(), "app", "");
    project.write("src/main.rs", "fn main() {}");

    project
        .cudalink(&["init", "--workspace"])
        .ok()
        .logs("recognised no use of CUDA in any package");
    assert!(!project.path("build.rs").exists());
    project.cudalink(&["init"]).ok().logs("is only a placeholder");
}

#[test]
fn a_build_script_still_runs_again_when_its_inputs_change() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let project = Project::bare(&sandbox, "app", "");
    project.write("native/value.txt", "1");
    project.write("src/main.rs", "fn main() { println!(\"{}\", include!(\"generated.rs\")); }");
    project.write(
        "build.rs",
        r#"fn main() {
               let count = std::fs::read_dir("native").unwrap().count();
               let value = std::fs::read_to_string("native/value.txt").unwrap();
               std::fs::write("src/generated.rs", format!("{count}{value}")).unwrap();
           }"#,
    );
    project.cudalink(&["init"]).ok().logs("watch_package");

    project.run_bare().ok().prints("11");
    project.build().ok();
    assert!(!project.cargo(&["build", "-v"]).ok().stderr.contains("build-script-build"));

    project.write("native/value.txt", "2");
    project.run_bare().ok().prints("12");
    project.write("native/new.txt", "");
    project.run_bare().ok().prints("22");
}

#[test]
fn a_build_script_that_names_its_inputs_is_left_to_do_so() {
    let project = Project::bare(&Sandbox::new(), "app", "");
    project.write("src/main.rs", CALLS_CUDART);
    project.write("build.rs", r#"fn main() { println!("cargo::rerun-if-changed=a.c"); }"#);
    project.cudalink(&["init"]).ok().never_says("watch_package");
}

#[test]
fn a_new_source_leaves_an_optional_dependency_optional() {
    let rest = "[features]\ncuda = ['dep:cudalink-build']\n[build-dependencies]\n\
                cudalink-build = { optional = true, path = 'copy/cudalink-build' }\n\
                [package.metadata.cudalink]\nlink = ['cudart']\nfeature = 'cuda'";
    let project = Project::bare(&Sandbox::new(), "app", rest);
    project.write("src/main.rs", "fn main() {}");
    project.write("build.rs", "fn main() { #[cfg(feature = \"cuda\")] cudalink_build::setup(); }");
    project.write("copy/cudalink-build/Cargo.toml", "[package]\nname = 'cudalink-build'");
    project.write("copy/cudalink-build/src/lib.rs", "");

    project.cudalink(&["init", "--path", text(checkout())]).ok().logs("took the build dependency");
    assert!(project.read("Cargo.toml").contains("{ optional = true, path = \""));
    project.build().ok();
}

/// A project with the table, and with these other tables, in which `HELPER` is the helper's path.
fn with_dependency_on_the_helper(tables: &str) -> Project {
    let helper = format!("path = {:?}", checkout().join("cudalink-build"));
    let rest = format!(
        "{}\n[package.metadata.cudalink]\nlink = 'cudart'",
        tables.replace("HELPER", &helper)
    );
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let project = Project::bare(&sandbox, "app", &rest);
    project.write("src/main.rs", "fn main() {}");
    project
}

#[test]
fn the_new_build_script_suits_a_renamed_and_optional_helper() {
    let project = with_dependency_on_the_helper(
        "[features]\ngpu = ['dep:cuda-setup']\n[build-dependencies]\n\
         cuda-setup = { package = 'cudalink-build', optional = true, HELPER }",
    );
    project.cudalink(&["init"]).ok();

    let call = "    #[cfg(feature = \"gpu\")]\n    cuda_setup::setup();\n";
    assert_eq!(project.read("build.rs"), format!("fn main() {{\n{call}}}\n"));
    project.build().ok();
    project.cargo(&["build", "--features=gpu"]).ok();
}

#[test]
fn every_dependency_on_the_helper_gets_one_source() {
    for flags in [&[][..], &["--path", text(checkout())]] {
        let project =
            with_dependency_on_the_helper("[dev-dependencies]\ncudalink-build.path = 'copy'");
        project.write("copy/Cargo.toml", "[package]\nname = 'cudalink-build'");
        project.write("copy/src/lib.rs", "pub fn setup() {}");

        project.cudalink(&[&["init"], flags].concat()).ok();
        assert_eq!(project.read("Cargo.toml").contains("copy"), flags.is_empty());
        project.build().ok();
    }
}

#[test]
fn a_whole_workspace_takes_one_run_of_cargo() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Cargo.toml", "[workspace]\nmembers = ['m[1-3]']\nexclude = ['m0']\nresolver = '3'");
    sandbox.write("m0/build.rs", r#"fn main() { println!("cargo:rustc-link-lib=cudart"); }"#);
    sandbox.write("m0/Cargo.toml", "[package]\nname = 'm0'");
    sandbox.write("m0/src/lib.rs", "");
    let gated =
        "[dependencies]\nm0 = { path = '../m0', optional = true }\n[features]\nfast = ['dep:m0']";
    for (name, rest) in [("m1", gated), ("m2", gated), ("m3", "[features]\nfast = []")] {
        sandbox.write(&format!("{name}/Cargo.toml"), format!("[package]\nname = '{name}'\n{rest}"));
        sandbox.write(&format!("{name}/src/lib.rs"), "");
    }

    let log = sandbox.path("runs");
    let script = format!(r#"echo "$1" >> '{}'; exec '{}' "$@""#, text(&log), env!("CARGO"));
    let counting = sandbox.with("CARGO", sandbox.script("bin/counting-cargo", &script));
    let run = counting.cudalink(&["init", "--workspace", "--dry-run"]).ok();
    run.logs("m2/Cargo.toml").logs(r#"feature = "fast""#).never_says("m3");
    assert_eq!(fs::read_to_string(log).unwrap(), "metadata\n");
}
