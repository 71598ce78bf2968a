//! What `setup()` makes the linker do.

use crate::prelude::*;

const OPEN_AND_COMPILE: &str = r#"#include <dlfcn.h>
int main(int count, char **args) { void *library = dlopen(LIBRARY, RTLD_NOW); return !library || ((int (*)(void))dlsym(library, "compile"))(); }"#;

#[test]
fn nvrtc_finds_its_builtins() {
    let project = Sandbox::new().with_venv(&[NVRTC_13]).project(r#"link = ["nvrtc"]"#, "nvrtc");
    project.run_bare().ok().prints("nvrtc status 0");
    project.audit(&[]).is_clean();
}

#[test]
fn every_kind_of_target_links_with_both_linkers() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_13]);
    let project = sandbox
        .project("link = [\"cudart\"]\n[lib]\ncrate-type = [\"cdylib\", \"rlib\"]", "cudart");
    let program = project.read("src/main.rs");
    for file in ["examples/demo.rs", "tests/outside.rs"] {
        project.write(file, &program);
    }
    project.write(
        "src/lib.rs",
        program
            .replace("fn main()", "#[unsafe(no_mangle)]\npub extern \"C\" fn report()")
            .replace("main();", "report();"),
    );
    let check = |file: &Path| {
        let is_library = file.extension().is_some_and(|extension| extension == "so");
        let host = || {
            sandbox.cc().program(
                "host",
                "void report(void); int main(void) { report(); }",
                &[text(file)],
            )
        };
        run_bare(&if is_library { host() } else { file.to_owned() }).ok();
        dynamic_section(file).prints("libcudart.so.13").prints("(RPATH)").never_says("RUNPATH");
    };
    let built = project.artifacts(&["build", "--all-targets"]);
    assert_eq!(built.len(), 6, "{built:?}");
    for file in &built {
        check(file);
    }
    assert_eq!(
        project.audit(&["--all-targets"]).is_clean().0["artifacts"].as_array().unwrap().len(),
        6
    );
    for target in
        [&["--lib"][..], &["--bin", &project.name], &["--example", "demo"], &["--test", "outside"]]
    {
        check(&project.linked_by_gnu_ld(target));
    }
}

#[test]
fn the_runtime_links_statically() {
    for (wheel, printed) in [(CUDART_12, "cudart 12090"), (CUDART_13_3, "cudart 13030")] {
        let project = Sandbox::new()
            .with_venv(&[wheel])
            .project(r#"link = [{ name = "cudart", static = true }]"#, "cudart");
        for binary in [project.binary_at("by-lld"), project.linked_by_gnu_ld(&[])] {
            run_bare(&binary).ok().prints(printed);
            dynamic_section(&binary).never_says("libcudart").never_says("RPATH");
        }
    }
    Sandbox::new()
        .with_venv(&[CUDART_11])
        .project(r#"link = [{ name = "cudart", static = true }]"#, "cudart")
        .build()
        .refuses(101, "lacks libcudart_static.a");
}

#[test]
fn keep_holds_an_unused_library() {
    let project = Sandbox::new().with_venv(&[CUDART_12]).project(LINK_CUDART, "empty");
    dynamic_section(&project.binary()).never_says("libcudart");
    project.audit(&[]).is(&["warning[not-loaded]"]);
    project.set_table(r#"link = [{ name = "cudart", keep = true }]"#);
    dynamic_section(&project.linked_by_gnu_ld(&[])).prints("libcudart.so.12");
    dynamic_section(&project.binary()).prints("libcudart.so.12");
    project.audit(&[]).is_clean();
}

#[test]
fn load_makes_a_library_findable_and_records_it_in_the_file() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project = sandbox.project("load = [\"nvrtc\"]", "open_nvrtc");
    let binary = project.binary_at("alone");
    sandbox.command("strip").arg(&binary).run().ok();
    run_bare(&binary).ok().prints("nvrtc status 0");
    dynamic_section(&binary).never_says("libnvrtc");
    sandbox.audit(&binary, &[]).is_clean().loads("libnvrtc-builtins", &sandbox.path("venv"));
    sandbox.audit(&project.linked_by_gnu_ld(&[]), &[]).loads("libnvrtc.so", &sandbox.path("venv"));

    fs::rename(sandbox.path("venv"), sandbox.path("gone")).unwrap();
    run_bare(&binary).ok().prints("nvrtc status -1");
    sandbox.audit(&binary, &[]).is(&["error[missing-dlopen]"]);
}

#[test]
fn a_cdylib_depends_directly_on_what_its_loads_cannot_reach() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project =
        sandbox.project("load = [\"nvrtc\"]\n[lib]\ncrate-type = [\"cdylib\"]", "open_nvrtc");
    fs::rename(project.path("src/main.rs"), project.path("src/lib.rs")).unwrap();
    let library = project.binary();
    run_bare(&sandbox.cc().program("host", OPEN_AND_COMPILE, &[&format!("-DLIBRARY={library:?}")]))
        .ok();
    project.audit(&[]).is_clean();

    project.set_table("load = [\"nvrtc\"]\noptional = true\n[lib]\ncrate-type = [\"cdylib\"]");
    dynamic_section(&project.binary()).never_says("builtins");
}

#[test]
fn the_driver_links_from_wheels_alone() {
    for wheel in [CUDART_11, CUDART_12, CUDART_13] {
        assert_links_without_a_driver(&Sandbox::new().with_venv(&[wheel]));
    }
}

#[test]
fn a_dependencys_plain_link_flags_work_and_a_lazy_driver_starts_without_one() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let sys = Project::bare(&sandbox, "sys", "[lib]\nname = \"sys\"");
    sys.write(
        "src/lib.rs",
        format!(
            "#[link(name = \"cuda\")]\n#[link(name = \"cudart\")]\n{}",
            fs::read_to_string(fixture("programs/driver.rs"))
                .unwrap()
                .replace("fn main", "pub fn main")
        ),
    );
    let table = format!(
        "link = [\"cudart\"]\ndriver = \"lazy\"\n[dependencies]\n{} = {{ path = \"../sys\" }}",
        sys.name
    );
    let project = sandbox.project(&table, "empty");
    project.write("src/main.rs", "fn main() { sys::main() }\n#[test] fn cpu() { main() }");
    for binary in [project.binary_at("by-lld"), project.linked_by_gnu_ld(&[])] {
        dynamic_section(&binary).never_says("libcuda.so");
        run_bare(&binary).ok().prints(if has_driver() {
            "driver status 0"
        } else {
            "driver status 100"
        });
    }
    project.cargo(&["test"]).ok().prints("1 passed");
    project.audit(&[]).passes();
}

#[test]
fn a_lazy_driver_wins_over_a_stub_that_the_linker_finds_first() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    sandbox.cc().program(
        "stubs/libcuda.so",
        "int cuDriverGetVersion() { return 34; }",
        &["-shared", "-Wl,-soname,libabsent.so.1"],
    );
    let project = sandbox.project("driver = \"lazy\"", "driver");
    let stubs = format!("-L{}", text(&sandbox.path("stubs")));
    for linker in ["lld", "bfd"] {
        project.cargo(&["rustc", "--", &stubs, &format!("-Clink-arg=-fuse-ld={linker}")]).ok();
        run_bare(&checkout().join("target/e2e/debug").join(&project.name))
            .ok()
            .never_says("status 34");
    }
}

#[test]
fn optional_builds_on_unless_required() {
    let sandbox = Sandbox::new();
    let project = sandbox.project("link = [\"cudart\"]\noptional = true", "optional");
    project
        .build()
        .ok()
        .logs("building without CUDA")
        .logs("cargo cudalink install cudart")
        .never_says("unexpected `cfg`");
    project.run_bare().ok().prints("no CUDA");
    project.audit(&[]).is_clean();
    project.with("CUDALINK_REQUIRE", "1").build().refuses(101, "CUDALINK_REQUIRE is set");
    project.with("CUDALINK_ROOT", sandbox.path("nowhere")).build().refuses(101, "does not exist");
    project
        .with("CUDALINK_REQUIRE", "1")
        .with("CUDALINK_ROOT", wheel(CUDART_12))
        .run_bare()
        .ok()
        .prints("cudart 12090");
}

#[test]
fn features_and_docs_rs_need_no_cuda() {
    let sandbox = Sandbox::new();
    let table = "feature = \"cuda\"\nlink = [\"cudart\", { name = \"cublas\", feature = \"blas\" }]\n[features]\ncuda = []\nblas = []";
    let project = sandbox.project(table, "optional");
    project.build().ok().never_says("warning");
    project.run_bare().ok().prints("no CUDA");
    project.cargo(&["check", "-F", "cuda"]).refuses(101, "found no CUDA");
    project.with("DOCS_RS", "1").cargo(&["check", "-F", "cuda"]).ok();
    let project = project.with("CUDALINK_ROOT", wheel(CUDART_12));
    project.cargo(&["run", "-F", "cuda"]).ok().prints("cudart 12090");
    project.cargo(&["check", "-F", "cuda,blas"]).refuses(101, "lacks cublas");
}

#[test]
fn a_listed_rpath_is_written_as_it_is() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = sandbox.project("link = [\"cudart\"]\nrpath = [\"$ORIGIN/../lib\"]", "cudart");
    let binary = project.binary_at("dist/bin/app");
    run_bare(&binary).exits(127);
    sandbox.unpack(&[CUDART_12], "dist/lib", None);
    run_bare(&binary).ok().prints("cudart 12090");
    sandbox.audit(&sandbox.path("dist"), &["--portable"]).is_clean();
}

#[test]
fn a_pinned_program_has_no_rpath() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project = sandbox.project("load = [\"nvrtc\"]\nrpath = \"pinned\"", "open_nvrtc");
    for binary in [project.binary_at("by-lld"), project.linked_by_gnu_ld(&[])] {
        run_bare(&binary).ok().prints("nvrtc status 0");
        dynamic_section(&binary).never_says("RPATH").prints(text(&sandbox.path("venv")));
    }
    project.audit(&[]).is_clean();
}
