//! `init` on library crates, and on workspaces that have one.

use crate::prelude::*;

/// A workspace of a `-sys` crate that links cudart by hand, a wrapper and a program. The wrapper
/// uses CUDA only with a feature. Returns the workspace, and the names of the three.
fn three_crates(sandbox: &Sandbox) -> (Project, [String; 3]) {
    let [sys, wrapper, program] =
        ["sys", "wrapper", "program"].map(|role| format!("{role}-{}", sandbox.name));
    let workspace = Project::bare(sandbox, "workspace", "");
    workspace.write("Cargo.toml", "[workspace]\nmembers = [\"*-*\"]\nresolver = \"3\"\n");
    let member = |name: &str, rest: &str, file: &str, source: &str| {
        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{rest}\n");
        workspace.write(&format!("{name}/Cargo.toml"), manifest);
        workspace.write(&format!("{name}/src/{file}"), source);
    };

    member(&sys, "", "lib.rs", CALLS_CUDART);
    member(
        &wrapper,
        &format!(
            "[features]\ncuda = [\"dep:sys\"]\n[dependencies]\n\
             sys = {{ package = \"{sys}\", path = \"../{sys}\", optional = true }}"
        ),
        "lib.rs",
        "pub fn run() { #[cfg(feature = \"cuda\")] sys::main(); }",
    );
    member(
        &program,
        &format!(
            "[features]\ncuda = [\"wrapper/cuda\"]\n[dependencies]\n\
             wrapper = {{ package = \"{wrapper}\", path = \"../{wrapper}\" }}"
        ),
        "main.rs",
        "fn main() { wrapper::run() }",
    );
    (workspace, [sys, wrapper, program])
}

#[test]
fn only_the_lowest_crate_is_set_up_and_the_gate_has_nothing_to_say() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let (workspace, [sys, wrapper, program]) = three_crates(&sandbox);
    workspace.cudalink(&["init", "-p", &program]).ok().logs(format!("gets CUDA through {sys}"));

    assert!(workspace.read("Cargo.toml").contains("[workspace.dependencies]\ncudalink-build"));
    assert!(workspace.read(&format!("{sys}/Cargo.toml")).contains("{ workspace = true }"));
    for untouched in [&wrapper, &program] {
        assert!(!workspace.read(&format!("{untouched}/Cargo.toml")).contains("cudalink"));
        assert!(!workspace.path(untouched).join("build.rs").exists());
    }
    workspace.cudalink(&["init", "--workspace"]).ok().logs("nothing was changed");

    workspace.cargo(&["tree", "-p", &program]).ok().never_says("cudalink-build");
    let with_cuda = workspace.artifacts(&["build", "-p", &program, "-F", "cuda"]);
    run_bare(&with_cuda[0]).ok().prints("12090");
    let everything = ["--workspace", "-F", "cuda", "--all-targets", "--deny", "warnings"];
    workspace.audit(&everything).is_clean();
}

#[test]
fn a_build_without_the_feature_does_not_compile_the_helper() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let rest = "rust-version = \"1.85\"\ninclude = [\"src\"]\n[features]\ncuda = []";
    let project = Project::bare(&sandbox, "app", rest);
    let main = "fn main() { #[cfg(feature = \"cuda\")] cuda::main(); }";
    project.write(
        "src/main.rs",
        format!("#[cfg(feature = \"cuda\")] mod cuda {{ {CALLS_CUDART} }}\n{main}"),
    );

    project.cudalink(&["init"]).ok().logs("that holds only without the feature `cuda`");
    let manifest = project.read("Cargo.toml");
    for written in [
        "default-features = false, optional = true",
        r#"cuda = ["dep:cudalink-build"]"#,
        r#"["src", "/build.rs"]"#,
    ] {
        assert!(manifest.contains(written), "{manifest}");
    }

    project.cargo(&["tree"]).ok().never_says("cudalink-build");
    project.build().ok().never_says("warning");
    run_bare(&project.artifacts(&["build", "-F", "cuda"])[0]).ok().prints("12090");
}

#[test]
fn lists_that_exist_are_extended() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("link = \"nvrtc\" # mine\ntools = [\"headers\"]", "empty");
    project.write("src/main.rs", CALLS_CUDART);
    project.write("build.rs", "fn main() { cudalink_build::setup(); Command::new(\"nvcc\"); }");

    project.cudalink(&["init"]).ok().never_says("rust-version");
    let table = "link = [\"nvrtc\", \"cudart\"] # mine\ntools = [\"headers\", \"nvcc\"]";
    assert!(project.read("Cargo.toml").contains(table), "{}", project.read("Cargo.toml"));
    project.cudalink(&["init"]).ok().logs("nothing was changed");

    // An entry without a feature would make a build without CUDA fail.
    project.set_table("link = [{ name = \"nvrtc\", feature = \"jit\" }]\n[features]\njit = []");
    project
        .cudalink(&["init"])
        .ok()
        .logs("also seems to need cudart, nvcc")
        .logs("nothing was changed");

    project.set_table("tools = [\"nvcc\"]");
    project.cudalink(&["init"]).ok().logs("set link = [\"cudart\"]").never_says("`tools`");
}

/// A program whose dependency has this build script.
fn above_script(sandbox: &Sandbox, script: &str) -> Project {
    let sys = Project::bare(sandbox, "sys", "[lib]\nname = \"sys\"");
    sys.write("build.rs", format!("fn main() {{ {script} }}"));
    sys.write("src/lib.rs", CALLS_CUDART.replace("#[link(name = \"cudart\")]", ""));

    let dependency = format!("[dependencies]\n{} = {{ path = \"../sys\" }}", sys.name);
    let project = Project::bare(sandbox, "app", &dependency);
    project.write("src/main.rs", "fn main() { sys::main() }");
    project
}

#[test]
fn a_dependency_gets_the_archive_that_it_asks_rustc_for() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project =
        above_script(&sandbox, r#"println!("cargo:rustc-link-lib=static=cudart_static");"#);
    project.cudalink(&["init"]).ok().logs("env --write");

    project.write(".cargo/config.toml", "[build]\nrustflags = \"-Cdebuginfo=0\"\n");
    project.cudalink(&["env", "--write"]).ok().logs("would turn your `build.rustflags` off");
    assert!(!project.read(".cargo/config.toml").contains("archives.toml"));

    project.write(".cargo/config.toml", "");
    project.cudalink(&["env", "--write"]).ok().never_says("warning");
    // The new flags would compile the helper again, which takes long, so only the dependency is built.
    project.apart().cargo(&["build", "-p", &format!("sys-{}", sandbox.name)]).ok();
}

#[test]
fn only_the_variables_that_a_dependency_reads_are_stored() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let script = r#"std::env::var("CUDA_PATH").unwrap(); println!("cargo:rustc-link-lib=cudart");"#;
    let project = above_script(&sandbox, script);
    project.cudalink(&["init"]).ok();
    project.cudalink(&["env", "--write"]).ok();

    let config = project.read(".cargo/config.toml");
    assert!(config.contains("CUDALINK_WRITTEN = \"CUDALINK_ROOT CUDA_PATH\""), "{config}");
    project.run_bare().ok().prints("12090");
}

#[test]
fn the_helper_without_kernels_is_small_and_says_what_it_lacks() {
    let sandbox = Sandbox::new();
    let project = kernels(&sandbox, "sources = [\"k.cu\"]", &[NOTHING], "");
    project.replace_in(
        "Cargo.toml",
        "cudalink-build = {",
        "cudalink-build = { default-features = false,",
    );
    project.build().refuses(101, "add `features = [\"kernels\"]`");
    project.cudalink(&["init", "--dry-run"]).ok().logs("turned on the feature `kernels`");

    let tree = project.cargo(&["tree", "--prefix=none", "-p", "cudalink-build"]).ok().stdout;
    let crates: std::collections::BTreeSet<_> =
        tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.len() <= 28, "{crates:?}");
}

/// The table that `init` writes for a library with these features and files.
fn table_for(features: &str, files: &[(&str, &str)]) -> (String, Run) {
    let project = Project::bare(&Sandbox::new(), "app", &format!("[features]\n{features}"));
    for (name, text) in files {
        project.write(name, text);
    }
    let run = project.cudalink(&["init"]).ok();
    (project.read("Cargo.toml"), run)
}

#[test]
fn the_feature_is_the_one_that_the_code_asks_for() {
    let files = [
        ("src/lib.rs", "#[cfg(feature = \"nv\")] mod ffi;"),
        (
            "src/ffi/mod.rs",
            "#[link(name = \"cublas\")] unsafe extern \"C\" {} #[cfg(feature = \"dnn\")] mod dnn;",
        ),
        ("src/ffi/dnn.rs", "#[link(name = \"cudnn\")] unsafe extern \"C\" {}"),
    ];
    let (manifest, run) = table_for(
        "gpu = []\nnv = [\"gpu\"]\nmetal = [\"gpu\"]\ndnn = [\"nv\"]\nall = [\"dnn\"]",
        &files,
    );
    let table = "link = [\"cublas\", { name = \"cudnn\", feature = \"dnn\" }]\nfeature = \"nv\"";
    assert!(manifest.contains(table), "{manifest}");
    run.never_says("only its name says").logs("-F nv,dnn");

    let always = [("src/lib.rs", "#[link(name = \"cublas\")] unsafe extern \"C\" {}")];
    table_for("cuda = []", &always).1.logs("only its name says that `cuda` turns CUDA on");
}

#[test]
fn two_features_may_each_use_cuda() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_13, NVRTC_13]);
    let project = Project::bare(&sandbox, "app", "[features]\nrun = []\njit = []");
    let module = |feature: &str, library: &str, program: &str| {
        let source = fs::read_to_string(fixture(&format!("programs/{program}.rs"))).unwrap();
        let source = source.replacen("fn main", "pub fn main", 1);
        let linked = source
            .replace("unsafe extern", &format!("#[link(name = \"{library}\")] unsafe extern"));
        project.write(&format!("src/{feature}.rs"), linked);
        format!("#[cfg(feature = \"{feature}\")] mod {feature};\n")
    };
    let main = r#"fn main() { #[cfg(feature = "run")] run::main(); #[cfg(feature = "jit")] jit::main(); }"#;
    project.write(
        "src/main.rs",
        module("run", "cudart", "cudart") + &module("jit", "nvrtc", "nvrtc") + main,
    );
    project.cudalink(&["init"]).ok().never_says("warning");

    project.cargo(&["tree"]).ok().never_says("cudalink-build");
    for (feature, printed) in [("run", "cudart 13000"), ("jit", "nvrtc status 0")] {
        run_bare(&project.artifacts(&["build", "-F", feature])[0]).ok().prints(printed);
        project.audit(&["-F", feature, "--deny", "warnings"]).is_clean();
    }
}

#[test]
fn a_build_script_is_read_with_the_files_that_it_brings_in() {
    let search = r#"fn root() { std::env::var("CUDA_PATH"); Command::new("nvcc"); }"#;
    let files = [
        ("build.rs", "include!(\"src/search.rs\"); fn main() {}"),
        ("src/search.rs", search),
        ("src/lib.rs", ""),
    ];
    let (manifest, run) = table_for("", &files);
    assert!(manifest.contains("tools = [\"nvcc\"]"), "{manifest}");
    run.logs("also looks for CUDA by itself, which fails for dependents");
}

#[test]
fn a_library_that_a_dependency_links_need_not_be_called() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_13, NVRTC_13]);
    let script = r#"for name in ["cudart", "nvrtc"] { println!("cargo:rustc-link-lib={name}"); }"#;
    let project = above_script(&sandbox, script);
    project.cudalink(&["init"]).ok().logs(r#"link = ["cudart", "nvrtc"]"#);
    project.audit(&["--deny", "warnings"]).is_clean();
}
