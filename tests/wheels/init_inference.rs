//! What `init` and `env` make of a crate's features, sources and neighbours.

use crate::prelude::*;

const CUDARC: &str = "[dependencies]\ncudarc = { version = \"0.19\", optional = true, default-features = false, features = [\"nvrtc\", \"dynamic-loading\", \"cuda-12090\"] }";

fn with_source(sandbox: &Sandbox, rest: &str, source: &str) -> Project {
    let project = Project::bare(sandbox, "app", rest);
    project.write("src/main.rs", source);
    project
}

#[test]
fn the_feature_may_have_any_name_and_be_a_default() {
    for (features, expected) in [
        ("default = [\"cuda\"]\ncuda = [\"dep:cudarc\"]", "cuda"),
        ("all = [\"nvidia\"]\nnvidia = [\"dep:cudarc\"]\nother = []", "nvidia"),
    ] {
        let project = with_source(
            &Sandbox::new(),
            &format!("[features]\n{features}\n{CUDARC}"),
            "fn main() {}",
        );
        project
            .cudalink(&["init"])
            .ok()
            .logs(format!("feature = \"{expected}\""))
            .logs(r#"load = ["nvrtc"]"#);
        project.cargo(&["build", "--no-default-features", "--locked"]).ok();
    }
}

#[test]
fn commands_see_what_the_tables_feature_brings_in() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    Project::bare(&sandbox, "kernels", "")
        .write("Cargo.toml", "[package]\nname = \"candle-kernels\"\nversion = \"0.0.0\"");
    sandbox.write("kernels/src/lib.rs", "");
    let rest = "[features]\ncuda = [\"dep:candle-kernels\"]\n[dependencies]\ncandle-kernels = { path = \"../kernels\", optional = true }";
    let project = with_source(&sandbox, rest, "fn main() {}");
    project.cudalink(&["init"]).ok();
    project.cudalink(&["doctor"]).exits(1).prints("lacks nvcc");
}

#[test]
fn links_by_hand_are_read_as_code() {
    let source = "// #[link(name = \"cudnn\")]\n#[link(kind = \"dylib\", name = \"nvrtc\")]\nunsafe extern \"C\" {}\n#[link(name = \"cudart_static\")]\n".to_owned() + &fs::read_to_string(fixture("programs/cudart.rs")).unwrap();
    let project = with_source(&Sandbox::new().with_venv(&[CUDART_12, NVRTC_12]), "", &source);
    project
        .cudalink(&["init"])
        .ok()
        .logs(r#"link = ["nvrtc", { name = "cudart", static = true }]"#);
    project.run_bare().ok().prints("cudart 12090");
}

#[test]
fn old_spellings_and_closing_comments_stay_where_they_are() {
    let project = with_source(&Sandbox::new(), "", "fn main() {}");
    let manifest = "[package]\nname = \"old\"\nversion = \"0.0.0\"\nedition = \"2021\"\n\n[build_dependencies]\ncc = \"1\"\n\n[dependencies]\n# serde = \"1\"\n";
    project.write("Cargo.toml", manifest);
    let lock = project.read("Cargo.lock");
    project.cudalink(&["init", "--dry-run"]).ok();
    assert_eq!(project.read("Cargo.lock"), lock);
    project.cudalink(&["init"]).ok();
    let edited = project.read("Cargo.toml");
    assert!(
        edited.contains("cc = \"1\"\ncudalink-build")
            && edited.contains("[dependencies]\n# serde = \"1\"\n\n[package.metadata"),
        "{edited}"
    );
}

#[test]
fn only_the_crate_that_maturin_builds_is_an_extension() {
    let sandbox = Sandbox::new();
    for (kind, named, is_extension) in
        [("cdylib", "app", true), ("cdylib", "other", false), ("rlib", "app", false)]
    {
        sandbox.write("pyproject.toml", format!("build-system.build-backend = \"maturin\"\ntool.maturin.manifest-path = \"{named}/Cargo.toml\""));
        let project = Project::bare(&sandbox, "app", &format!("[lib]\ncrate-type = [\"{kind}\"]"));
        project.write("src/lib.rs", "");
        let run = project.cudalink(&["init", "--dry-run"]).ok();
        assert_eq!(run.all().contains("rpath = \"wheel\""), is_extension, "{kind} {named}");
        assert_eq!(run.all().contains("add [\"cuda-toolkit[cudart]"), is_extension, "{run}");
    }
}

#[test]
fn env_merges_into_cargos_configuration_and_reads_what_that_includes() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_13]);
    sandbox.venv("app/other", &[CUDART_12]);
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.write(".cargo/config.toml", "include = [\"cuda.toml\"]\n[env]\nMINE = \"1\"\n");
    project.write(".cargo/cuda.toml", "env.CUDALINK_ROOT = { value = \"other\", relative = true }");
    project.cudalink(&["doctor"]).ok().prints("chooses CUDA 12.9");
    project.write(".cargo/cuda.toml", "");
    project.cudalink(&["env", "--write"]).ok();
    let written = project.read(".cargo/config.toml");
    assert!(written.contains("MINE = \"1\"\n"), "{written}");
    project.cudalink(&["env", "--write"]).ok();
    assert_eq!(project.read(".cargo/config.toml"), written);
    project.with("VIRTUAL_ENV", "").run_bare().ok().prints("cudart 13000");
}
