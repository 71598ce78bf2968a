//! How `build`, `run` and `test` link, and that the user's own settings keep working.

use crate::prelude::*;

const TRIPLE: &str = "x86_64-unknown-linux-gnu";

fn untouched() -> Project {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let project = Project::bare(&sandbox, "app", "").apart();
    project.write("src/main.rs", CALLS_CUDART);
    project
}

/// A program that notes its name in `log`, and then runs its arguments after `prefix`.
fn logging(sandbox: &Sandbox, name: &str, prefix: &str) -> PathBuf {
    let log = text(&sandbox.path("log")).to_owned();
    sandbox.script(&format!("bin/{name}"), &format!("echo {name} >>'{log}'; exec {prefix} \"$@\""))
}

#[test]
fn run_and_test_pass_arguments_on_and_need_no_driver() {
    let project = untouched();
    project.write(
        "src/main.rs",
        r#"#![allow(dead_code)]
           #[link(name = "cuda")] unsafe extern "C" { safe fn cuInit(flags: u32) -> i32; }
           fn main() { println!("{:?}", Vec::from_iter(std::env::args().skip(1))); std::process::exit(5) }
           #[test] fn calls_the_driver() { assert_ne!(cuInit(0), 34); }"#,
    );

    let run = project.cudalink(&["run", "-q", "--", "--gpu", "-v"]).exits(5);
    assert_eq!((&*run.stdout, &*run.stderr), ("[\"--gpu\", \"-v\"]\n", ""));
    project.cudalink(&["test", "driver", "--", "--nocapture"]).ok().prints("1 passed");
}

#[test]
fn a_file_that_plain_cargo_linked_is_linked_again() {
    let project = untouched();
    project.write("src/main.rs", "fn main() {}");
    project.build().ok();

    project.cudalink(&["build"]).ok();
    dynamic_section(&project.program()).prints("RPATH").never_says("libcudart");
}

#[test]
fn the_users_linker_wrapper_and_rustflags_all_apply() {
    let project = untouched();
    let sandbox = &project.sandbox;
    let (linker, wrapper) = (logging(sandbox, "my-gcc", "cc"), logging(sandbox, "cache", ""));
    project.write("src/main.rs", format!("#![cfg(mine)] {CALLS_CUDART}"));

    let (linker, wrapper) = (text(&linker), text(&wrapper));
    for (number, config) in [
        format!("[target.{TRIPLE}]\nlinker = '{linker}'\nrustflags = ['--cfg=mine']"),
        format!("[target.'cfg(unix)']\nlinker = '{linker}'\nrustflags = ['--cfg=mine']"),
        format!("rustflags = ['--cfg=mine', '-C', 'linker={linker}', '-Clink-arg=-fuse-ld=bfd']"),
    ]
    .into_iter()
    .enumerate()
    {
        project
            .write(".cargo/config.toml", format!("[build]\nrustc-wrapper = '{wrapper}'\n{config}"));
        fs::remove_dir_all(sandbox.path("target")).ok();
        sandbox.write("log", "");

        project.build_untouched(&[]);
        run_bare(&project.program()).ok().prints("12090");
        let log = fs::read_to_string(sandbox.path("log")).unwrap();
        assert!(log.contains("my-gcc") && log.contains("cache"), "case {number}: {log}");
    }
}

#[test]
fn a_linker_and_a_wrapper_apply_from_a_flag_and_from_an_included_file() {
    let project = untouched();
    let sandbox = &project.sandbox;
    let (linker, wrapper) = (logging(sandbox, "my-gcc", "cc"), logging(sandbox, "cache", ""));
    let keys = [
        format!("target.{TRIPLE}.linker = '{}'", text(&linker)),
        format!("build.rustc-wrapper = '{}'", text(&wrapper)),
    ];
    project.write(".cargo/tools.toml", keys.join("\n"));

    for (config, flags) in [
        ("", &["--config", &keys[0], "--config", &keys[1]][..]),
        ("", &["--config", ".cargo/tools.toml"]),
        ("include = ['tools.toml']", &[]),
    ] {
        project.write(".cargo/config.toml", config);
        fs::remove_dir_all(sandbox.path("target")).ok();
        sandbox.write("log", "");

        project.build_untouched(flags);
        run_bare(&project.program()).ok().prints("12090");
        let log = fs::read_to_string(sandbox.path("log")).unwrap();
        assert!(log.contains("my-gcc") && log.contains("cache"), "{config} {flags:?}: {log}");
    }
}

#[test]
fn doctests_link_and_integration_tests_find_their_program() {
    let project = untouched();
    let example = format!("//! ```\n//! {}::main();\n//! ```\n", project.name.replace('-', "_"));
    project.write("src/lib.rs", example + CALLS_CUDART);
    let program = format!(r#"env!("CARGO_BIN_EXE_{}")"#, project.name);
    project.write(
        "tests/it.rs",
        format!(
            "#[test] fn starts() {{ std::process::Command::new({program}).status().unwrap(); }}"
        ),
    );

    assert_eq!(project.cudalink(&["test"]).ok().stdout.matches("1 passed").count(), 2);
    project.cudalink(&["test", "--doc"]).ok().prints("1 passed");
}

#[test]
fn plain_cargo_and_build_keep_each_others_work() {
    let project = untouched();
    project.write("src/main.rs", "fn main() {}");
    project.build().ok();
    project.cudalink(&["build"]).ok();

    project.build().ok().never_says("Compiling");
    dynamic_section(&project.program()).never_says("RPATH");
    project.cudalink(&["build"]).ok().never_says("Compiling");
    dynamic_section(&project.program()).prints("RPATH");
}

#[test]
fn a_library_that_a_script_made_is_found_by_build_and_by_fix_in_each_layout() {
    let project = untouched();
    // With this much room in its search path, `fix` edits the program without patchelf.
    let room = format!("cargo::rustc-link-arg=-Wl,-rpath,{}", "room:".repeat(100));
    write_crate_that_builds_a_library(&project.dir, &room);
    project.write("examples/again.rs", project.read("src/main.rs"));

    let new_layout =
        project.with("RUSTC_BOOTSTRAP", "1").with("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
    let build_dir = project.sandbox.path("far/away/from/the/target");
    let far_away = project.with("CARGO_BUILD_BUILD_DIR", build_dir);
    let beside = new_layout.with("CARGO_BUILD_BUILD_DIR", project.sandbox.path("beside"));
    for (builder, fixer) in [(&new_layout, &project), (&far_away, &far_away), (&beside, &project)] {
        fs::remove_dir_all(project.sandbox.path("target")).ok();
        builder.build().ok();
        run_bare(&project.program()).fails();
        fixer.cudalink(&["fix", text(&project.program())]).ok();
        run_bare(&project.program()).ok();

        builder.cudalink(&["build", "--all-targets"]).ok().never_says("warning");
        run_bare(&project.program()).ok();
        run_bare(&project.program().with_file_name("examples/again")).ok();
    }
}

#[test]
fn a_library_with_a_runpath_that_a_script_made_finds_cuda() {
    let project = untouched();
    project.write(
        "f.c",
        "int cudaRuntimeGetVersion(int *); int f() { int v; return cudaRuntimeGetVersion(&v); }",
    );
    project.write("src/main.rs", r#"unsafe extern "C" { safe fn f() -> i32; } fn main() { f(); }"#);
    let line =
        "cc -shared -fPIC f.c -o $OUT_DIR/libf.so -lcudart -Wl,--enable-new-dtags,-rpath,/none";
    project.add_script(line, &["f"]);

    project.build_untouched(&[]).never_says("warning");
    run_bare(&project.program()).ok();
}

#[test]
fn an_installed_program_keeps_the_libraries_that_a_script_made() {
    let project = untouched();
    project.write("g.c", "int g(void) { return 1; }");
    project.write("f.c", "int g(void); int f(void) { return g(); }");
    project.write(
        "src/main.rs",
        r#"unsafe extern "C" { safe fn f() -> i32; } fn main() { println!("f is {}", f()); }"#,
    );
    // As in CMake's build tree, one library has an alias, and the other finds it by a runpath.
    let line = "cc -shared -fPIC g.c -o $OUT_DIR/libg.so.1 -Wl,-soname,libg.so.1 \
        && ln -sf libg.so.1 $OUT_DIR/libg.so \
        && cc -shared -fPIC f.c -o $OUT_DIR/libf.so -L$OUT_DIR -lg -Wl,--enable-new-dtags,-rpath,$OUT_DIR";
    project.add_script(line, &["f"]);

    let install_into = |root: &str| {
        let root = project.sandbox.path(root);
        let command = ["exec", "--", "cargo", "install", "--path=.", "--root", text(&root)];
        project.cudalink(&command).ok().never_says("warning[");
        root.join("bin").join(&project.name)
    };
    let first = install_into("first");
    project.write("g.c", "int g(void) { return 2; }");
    let second = install_into("second");

    fs::remove_dir_all(project.sandbox.path("target")).unwrap();
    fs::remove_dir_all(&project.dir).unwrap();
    project.sandbox.cudalink(&["uninstall", "--unused"]).ok();
    run_bare(&first).ok().prints("f is 1");
    run_bare(&second).ok().prints("f is 2");
    project.sandbox.audit(&second, &[]).is_clean();
}

#[test]
fn the_check_after_cargo_install_is_of_the_installed_program() {
    let project = untouched();
    project.write("f.c", DEFINE_F);
    let link = "cargo::rustc-link-search=$PWD";
    project.add_script(&format!("cc -shared -fPIC f.c -o libf.so && echo {link}"), &["f"]);
    project.write("src/main.rs", r#"unsafe extern "C" { safe fn f() -> i32; } fn main() { f(); }"#);

    let install =
        ["exec", "cudart", "--", "cargo", "install", "--path=.", "--root=tools", "--debug"];
    let installed = format!("tools/bin/{}", project.name);
    project
        .cudalink(&install)
        .ok()
        .logs("warning[missing-library]")
        .logs(format!("--> {installed}"));
    run_bare(&project.dir.join(installed)).exits(127);
}

#[test]
fn build_scripts_and_macros_link_cuda_also_with_a_named_target() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let project = with_cuda_at_build_time(&sandbox);

    project.build_untouched(&["--target", TRIPLE]);
    let program = sandbox.path(&format!("target/{TRIPLE}/debug/{}", project.name));
    run_bare(&program).ok().prints("script 12090, macro 12090, program 12090");
    sandbox.audit(&program, &[]).is_clean();
}

#[test]
fn a_build_script_finds_the_libraries_of_its_dependency() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let sys = Project::new(&sandbox, "sys", LINK_CUDART, "empty");
    sys.write("src/lib.rs", CALLS_CUDART);

    let dependency =
        format!("[build-dependencies]\nsys = {{ package = '{}', path = '../sys' }}", sys.name);
    let app = Project::bare(&sandbox, "app", &dependency);
    app.write("build.rs", "fn main() { sys::main() }");
    app.write("src/main.rs", "fn main() {}");
    app.cudalink(&["audit"]).ok();
}

/// Any program that uses syn at run time links `proc_macro` too.
#[test]
fn a_program_that_links_proc_macro_is_not_taken_for_a_macro() {
    let project = untouched();
    project.write(
        "src/main.rs",
        "extern crate proc_macro;\nfn main() { proc_macro::is_available(); }",
    );
    let manifest = project.read("Cargo.toml");
    project.write("Cargo.toml", manifest + "\n[package.metadata.cudalink]\nload = ['cudart']");

    project.build_untouched(&[]);
    project.sandbox.audit(&project.program(), &["--expect", "libcudart.so.12"]).is_clean();
}

#[test]
fn a_library_crate_finds_a_static_archive() {
    let project = untouched();
    project.write(
        "src/lib.rs",
        CALLS_CUDART.replace("\"cudart\"", "\"cudart_static\", kind = \"static\""),
    );
    project.write(
        "src/main.rs",
        format!("fn main() {{ {}::main() }}", project.name.replace('-', "_")),
    );

    project.build_untouched(&[]);
    run_bare(&project.program()).ok().prints("12090");
    dynamic_section(&project.program()).never_says("libcudart");
}

#[test]
fn odd_paths_stay_text() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let sandbox = sandbox.with("CUDALINK_HOME", sandbox.path("it's a $(home), é"));
    let project = Project::bare(&sandbox, "app", "");
    project.write("src/main.rs", CALLS_CUDART);

    project.build_untouched(&[]);
    run_bare(&project.program()).ok().prints("12090");
}

#[test]
fn exec_inside_exec_still_links() {
    let project = untouched();
    project.cudalink(&["exec", "--", text(cli()), "build"]).ok();
    run_bare(&project.program()).ok().prints("12090");
}
