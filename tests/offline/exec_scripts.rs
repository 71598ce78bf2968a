//! What build scripts get under `build`, and which of them run again.

use crate::prelude::*;

/// Defines `run`, which returns what a shell command prints.
const RUN: &str = r#"fn run(line: &str) -> String {
    let output = std::process::Command::new("sh").args(["-c", line]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().replace('\n', "/")
}"#;

/// A project with these dependencies, and an nvcc that prints its arguments.
fn project_with_nvcc(dependencies: &[&str]) -> Project {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_13]);
    sandbox.script(&format!("venv/{SITE}/nvidia/cu13/bin/nvcc"), r#"echo "$*""#);
    let lines: Vec<String> =
        dependencies.iter().map(|name| format!("{name}.path = '{name}'")).collect();
    Project::bare(&sandbox, "app", &format!("[dependencies]\n{}", lines.join("\n"))).apart()
}

/// Makes the program print what a shell command prints in its build script, and then by itself.
fn print_both_ways(project: &Project, line: &str) {
    let script =
        format!(r#"{RUN} fn main() {{ println!("cargo::rustc-env=SEEN={{}}", run({line:?})); }}"#);
    project.write("build.rs", script);
    let program =
        format!(r#"{RUN} fn main() {{ print!("{{}}|{{}}", env!("SEEN"), run({line:?})); }}"#);
    project.write("src/main.rs", program);
}

fn seen_by_script(project: &Project, line: &str, flags: &[&str]) -> String {
    print_both_ways(project, line);
    let run = project.cudalink(&[&["run"], flags].concat()).ok();
    run.stdout.split('|').next().unwrap().to_owned()
}

#[test]
fn only_the_build_is_told_of_the_chosen_gpus() {
    let project = project_with_nvcc(&[]);
    print_both_ways(
        &project,
        "nvidia-smi --query-gpu=compute_cap --format=csv,noheader || echo none",
    );
    if !is_installed("nvidia-smi") {
        assert_eq!(project.cudalink(&["run", "--gpu=90,86"]).ok().stdout, "8.6/9.0|none");
    }

    let project = Project { sandbox: project.sandbox.with_gpu("7.5"), ..project };
    assert_eq!(project.cudalink(&["run", "--gpu=120"]).ok().stdout, "12.0|7.5");
    assert_eq!(project.cudalink(&["run"]).ok().stdout, "7.5|7.5");

    let one = "nvidia-smi -i 1 --query-gpu index,compute_cap --format=csv";
    assert_eq!(seen_by_script(&project, one, &["--gpu=80,90"]), "index, compute_cap/1, 9.0");
}

#[test]
fn nvcc_gets_the_chosen_gpus_however_it_is_found() {
    let project = project_with_nvcc(&[]);
    let each = [
        "nvcc",
        "$NVCC",
        "$CUDACXX",
        "$CUDA_NVCC_EXECUTABLE",
        "$CUDA_PATH/bin/nvcc",
        "$CUDA_HOME/bin/nvcc",
    ];
    let line = each.map(|nvcc| format!("{nvcc} -arch native -ptx")).join(";");
    let expected = ["-arch=sm_86 -ptx"; 6].join("/");
    assert_eq!(seen_by_script(&project, &line, &["--gpu=86"]), expected);

    let toolkit = project.sandbox.path(&format!("venv/{SITE}/nvidia/cu13"));
    let project = project.with("CUDALINK_ROOT", toolkit);
    assert_eq!(seen_by_script(&project, &line, &["--gpu=86"]), expected);
}

#[test]
fn a_callers_own_list_of_gpus_is_completed_only_where_that_is_safe() {
    let sandbox = project_with_nvcc(&[]).sandbox;
    let gpus_for = |arguments: &str| -> String {
        let command =
            ["exec", "--gpu=80,90", "--", "nvcc", "-c"].into_iter().chain(arguments.split(' '));
        let printed = sandbox.command(cli()).args(command).run().ok().stdout;
        let gpus: Vec<&str> = printed
            .split("sm_")
            .skip(1)
            .map(|rest| rest.split([' ', '\n']).next().unwrap())
            .collect();
        gpus.join(" ")
    };

    assert_eq!(gpus_for("-arch=native"), "80 90");
    assert_eq!(gpus_for("-gencode arch=compute_80,code=sm_80"), "90 80");
    assert_eq!(gpus_for("-arch=sm_90a"), "90a");
    assert_eq!(gpus_for("-arch=sm_86"), "86");
    assert_eq!(gpus_for("-gencode=arch=compute_86,code=sm_86"), "90 86");
    assert_eq!(gpus_for("-gencode=arch=compute_75,code=compute_75"), "");
    // CUDA 13 has dropped sm_70.
    assert_eq!(gpus_for("-gencode=arch=compute_70,code=sm_70"), "70");
    assert_eq!(
        gpus_for("-gencode=arch=compute_70,code=sm_70 -gencode=arch=compute_90,code=sm_90"),
        "80 90"
    );
}

#[test]
fn exactly_the_packages_that_ran_nvcc_are_compiled_again_for_other_gpus() {
    let project = project_with_nvcc(&["kernels", "asks-version", "reads-headers", "unrelated"]);
    project.write("src/main.rs", "fn main() {}");
    // As CMake does, this compiles only if there is no output yet.
    let compile = "test -e $OUT_DIR/k || nvcc -ptx >$OUT_DIR/k; cp $OUT_DIR/k ../../built-for";
    project.add_dependency_with_script("kernels", compile);
    project.add_dependency_with_script("asks-version", "nvcc --version");
    project.add_dependency_with_script("reads-headers", "ls $CUDA_PATH");
    project.add_dependency_with_script("unrelated", "");

    let build = |project: &Project, gpu: &str| -> String {
        let printed = project.cudalink(&["build", "--gpu", gpu]).ok().stderr;
        let built_for = fs::read_to_string(project.sandbox.path("built-for")).unwrap();
        assert!(built_for.contains(gpu), "{built_for}");

        let compiled = printed.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
        let mut names: Vec<&str> = compiled.map(|rest| rest.split(' ').next().unwrap()).collect();
        names.retain(|name| *name != project.name);
        names.sort();
        names.join(" ")
    };

    assert_eq!(build(&project, "sm_90"), "asks-version kernels reads-headers unrelated");
    assert_eq!(build(&project, "sm_80"), "kernels");
    assert_eq!(build(&project, "sm_80"), "");

    // Cargo's own rule for a script that watches nothing still holds.
    project.write("kernels/data.txt", "changed");
    assert_eq!(build(&project, "sm_80"), "kernels");
    assert_eq!(build(&project, "sm_86"), "kernels");

    let other = project.sandbox.stand_in_site("other", &[stand_ins::CUDART_13]);
    project.sandbox.script("other/nvidia/cu13/bin/nvcc", r#"echo "$*""#);
    let with_other = project.with("CUDALINK_ROOT", other);
    assert_eq!(build(&with_other, "sm_86"), "asks-version kernels reads-headers");
}

#[test]
fn a_gpu_that_this_cuda_has_dropped_gets_a_release_that_has_it_or_a_hint() {
    let project = project_with_nvcc(&["old"]);
    project.write("src/main.rs", CALLS_CUDART);
    project.add_dependency_with_script("old", "nvcc -arch=sm_70");
    let refuses = r#"case $* in *sm_70*) echo "nvcc fatal   : Unsupported gpu architecture 'sm_70'"; exit 1; esac"#;
    let newest = project.sandbox.path(&format!("venv/{SITE}"));
    project.sandbox.script(&format!("venv/{SITE}/nvidia/cu13/bin/nvcc"), refuses);

    let failed = project.with("CUDALINK_ROOT", &newest).cudalink(&["build"]).exits(101);
    failed.logs("hint: old compiles for sm_70, which CUDA 13.0 lacks; build with CUDA 12 or older");

    let older = project.sandbox.stand_in_site("older", &[stand_ins::CUDART_12]);
    project.sandbox.script("older/nvidia/cuda_nvcc/bin/nvcc", "true");
    let project = project.with("CUDALINK_ROOT", std::env::join_paths([newest, older]).unwrap());
    project.build_untouched(&[]).logs("Needs CUDA <13, as old compiles for sm_70");
    run_bare(&project.program()).ok().prints("12090");

    project.add_dependency_with_script("old", "nvcc -arch=sm_80");
    project.cudalink(&["run"]).ok().prints("13000");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn code_is_for_this_processor_only_if_the_user_asks() {
    let project = project_with_nvcc(&[]);
    let compiler = project
        .sandbox
        .script("bin/cc", r#"case $1 in -march*) echo "$*" ;; *) exec gcc "$@" ;; esac"#);
    let project =
        Project { sandbox: project.sandbox.with_on_path(compiler.parent().unwrap()), ..project };
    let line = "${CC:-cc} -march=native -mtune=native -O2; echo $GGML_NATIVE";

    let for_v3 = project.with("RUSTFLAGS", "-Ctarget-cpu=x86-64-v3");
    assert_eq!(seen_by_script(&for_v3, line, &[]), "-march=haswell -mtune=generic -O2/OFF");
    for project in [&project, &project.with("CC", &compiler)] {
        let seen = seen_by_script(project, line, &[]);
        assert!(!seen.contains("native") && seen.ends_with("-O2/OFF"), "{seen}");
    }

    let for_native = project.with("RUSTFLAGS", "-Ctarget-cpu=native");
    assert_eq!(seen_by_script(&for_native, line, &[]), "-march=native -mtune=native -O2");
}

#[test]
fn a_script_sees_the_users_own_wrapper_of_rustc() {
    let project = project_with_nvcc(&[]);
    assert_eq!(seen_by_script(&project, "echo ${RUSTC_WRAPPER-none}", &[]), "none");

    let sccache = project.sandbox.script("bin/sccache", r#"exec "$@""#);
    let project = project.with("RUSTC_WRAPPER", &sccache);
    assert_eq!(seen_by_script(&project, "echo $RUSTC_WRAPPER", &[]), text(&sccache));

    // An sccache that cannot run this nvcc still compiles all else.
    let body = r#"case $1 in *nvcc) echo "fatbinary fatal: no k.ptx"; exit 1 ;; echo) echo cached ;; esac; exec "$@""#;
    project.sandbox.script("bin/sccache", body);
    let line = "$RUSTC_WRAPPER $NVCC -ptx; $RUSTC_WRAPPER echo c; basename $RUSTC_WRAPPER";
    assert_eq!(seen_by_script(&project, line, &["--gpu=80"]), "-arch=sm_80 -ptx/cached/c/sccache");
}

#[test]
fn a_crate_that_links_the_video_libraries_builds_and_starts_with_no_driver() {
    let project = project_with_nvcc(&["video"]);
    project.add_dependency_with_script("video", "test -f $CUDA_PATH/lib64/stubs/libnvcuvid.so");
    project.write("build.rs", r#"fn main() { println!("cargo::rustc-link-lib=nv{}", "cuvid"); }"#);
    project.write(
        "src/main.rs",
        r#"unsafe extern "C" { safe fn cuvidCtxLock(); }
           fn main() { if std::env::args().len() > 1 { cuvidCtxLock() } }"#,
    );

    project.build_untouched(&[]);
    run_bare(&project.program()).ok();
}
