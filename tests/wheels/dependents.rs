//! Programs that only depend on a crate which calls `setup()`.

use crate::prelude::*;

/// Gives a dependent a build script of its own, with this table.
fn call_setup(program: &Project, table: &str) {
    let rest = format!("{}\n[package.metadata.cudalink]\n{table}", Project::helper_dependency());
    program.write("Cargo.toml", program.read("Cargo.toml") + &rest);
    program.write("build.rs", "fn main() { cudalink_build::setup(); }");
}

#[test]
fn the_example_starts_after_it_is_installed_and_cleaned() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project = Project::example(&sandbox, "library/app");
    run_bare(&project.linked_by_gnu_ld(&[])).ok().prints("compiled");
    project.audit(&[]).is_clean();

    let root = sandbox.path("installed");
    project.cargo(&["install", "--debug", "--path", ".", "--root", text(&root)]).ok();
    project.cargo(&["clean", "-p", "compiler-sys", "-p", "compiler", "-p", "library-user"]).ok();
    let installed = root.join("bin/library-user");
    run_bare(&installed).ok().prints("compiled");
    dynamic_section(&installed).never_says("RPATH").prints(text(&sandbox.path("venv")));
    sandbox.audit(&installed, &[]).is_clean();
}

#[test]
fn a_program_that_calls_setup_keeps_sonames_and_an_rpath() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let program = dependent_of(&sys_crate(&sandbox, r#"link = ["nvrtc"]"#, "nvrtc"));
    call_setup(&program, r#"link = ["nvrtc"]"#);
    program.run_bare().ok().prints("nvrtc status 0");
    dynamic_section(&program.binary())
        .prints("[libnvrtc.so.13]")
        .prints("(RPATH)")
        .never_says("builtins");
}

#[test]
fn a_blank_table_above_such_a_crate_is_no_mistake() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let program = dependent_of(&sys_crate(&sandbox, LINK_CUDART, "cudart"));
    call_setup(&program, "");
    program.build().ok().never_says("warning");
    program.run_bare().ok().prints("cudart 12090");

    // But it cannot make libraries lazy that it does not know of.
    program.write("Cargo.toml", program.read("Cargo.toml") + "lazy = true\n");
    program.build().ok().logs("`lazy = true` has no effect");
    let lazy = program.with("CUDALINK_LAZY", "1");
    lazy.build().ok().never_says("warning");
    dynamic_section(&lazy.binary()).never_says("libcudart");
}

#[test]
fn a_package_with_a_program_is_pinned_only_for_dependents() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let sys = sys_crate(&sandbox, LINK_CUDART, "cudart");
    sys.write("src/main.rs", "fn main() { sys::run() }");
    dynamic_section(&sys.binary()).prints("[libcudart.so.12]").prints("(RPATH)");
    dependent_of(&sys).run_bare().ok().prints("cudart 12090");
}

#[test]
fn a_distribution_turns_the_pins_off() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]).with("CUDALINK_RPATH", "none");
    let program = dependent_of(&sys_crate(&sandbox, LINK_CUDART, "cudart"));
    dynamic_section(&program.binary()).prints("[libcudart.so.12]").never_says("RPATH");
    program.audit(&[]).is(&["error[missing-library]"]);
}

#[test]
fn a_library_that_is_only_opened_is_found_and_may_be_absent() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[NVRTC_13]));
    let program = dependent_of(&sys_crate(&sandbox, r#"load = ["nvrtc"]"#, "open_nvrtc"));
    let binary = program.binary_at("alone");
    run_bare(&binary).ok().prints("nvrtc status 0");
    sandbox.audit(&binary, &[]).is_clean().loads("libnvrtc-builtins", &sandbox.path("venv"));
    sandbox.audit(&binary, &["--portable"]).is(&["error[not-portable]"]);

    run_elsewhere(&program, "venv").prints("nvrtc status 0");
    run_bare(&binary).ok().prints("nvrtc status -1");
    sandbox.audit(&binary, &[]).is(&["error[missing-dlopen]"]);
}

#[test]
fn crates_that_chose_different_releases_do_not_link() {
    let sandbox = Sandbox::new();
    let sites = [CUDART_12, CUDART_13, CUDART_13_3].map(|runtime| text(&wheel(runtime)).to_owned());
    let sandbox = sandbox.with("CUDALINK_ROOT", sites.join(":"));

    for (asked, own, difference) in [("13", "12", "major"), ("13.3", "13.0", "release")] {
        let table = |version: &str| format!("{LINK_CUDART}\ncuda-version = \"{version}\"");
        let program = dependent_of(&sys_crate(&sandbox, &table(asked), "cudart"));
        call_setup(&program, &table(own));

        for linker in ["lld", "bfd"] {
            program
                .cargo(&["rustc", "--", &format!("-Clink-arg=-fuse-ld={linker}")])
                .refuses(101, format!("two crates differ in their CUDA {difference}"))
                .logs("-chose-CUDA-major-13");
        }
    }
}

#[test]
fn a_direct_dependent_takes_over_the_choice_of_a_crate_with_links() {
    let sandbox = Sandbox::new();
    // Only the bindings can see the older runtime, and the newer one would win everywhere else.
    let own = sandbox.venv("sys/.venv", &[CUDART_12]);
    let sandbox = sandbox.with("CUDA_HOME", sandbox.toolkit("cuda", &[CUDART_13, NVRTC_13]));
    let sys = sys_crate(&sandbox, LINK_CUDART, "cudart");
    sys.replace_in("Cargo.toml", "edition", "links = \"runtime\"\nedition");

    let dependency = format!("[dependencies]\n{} = {{ path = \"../sys\" }}", sys.name);
    let program = sandbox.project(&dependency, "empty");
    program.write("src/main.rs", "fn main() { sys::run() }");
    program.run_bare().ok().prints("cudart 12090");
    dynamic_section(&program.binary()).prints("[libcudart.so.12]");
    program.audit(&[]).is_clean().loads("libcudart", &own);

    program.set_table(&format!("load = [\"nvrtc\"]\n{dependency}"));
    program.build().refuses(101, format!("(chosen by {}), CUDA 12.9: lacks nvrtc", sys.name));
}

#[test]
fn a_stranger_is_told_how_to_get_cuda_and_how_to_do_without() {
    let program = dependent_of(&sys_crate(&Sandbox::new(), "load = [\"nvrtc\"]", "open_nvrtc"));
    program
        .cargo(&["check"])
        .refuses(101, "found no CUDA installation that has nvrtc")
        .logs("run `cargo cudalink install nvrtc`")
        .logs("to get `cargo cudalink`, run `cargo install")
        .logs("`pip install 'cuda-toolkit[nvrtc]")
        .logs("`conda install -c conda-forge cuda-nvrtc")
        .logs("set CUDA_HOME")
        .logs("set CUDALINK_CHECK_ONLY=1");

    let checking = program.with("CUDALINK_CHECK_ONLY", "1");
    checking.cargo(&["check"]).ok().never_says("warning");
    checking.cargo(&["doc"]).ok();
    checking.build().refuses(101, "CUDALINK_CHECK_ONLY-cannot-build-programs");
    checking.with("CUDALINK_ROOT", wheel(NVRTC_13)).run_bare().ok().prints("nvrtc status 0");
}
