//! `fix`.

use crate::prelude::*;

fn nvrtc_program(sandbox: &Sandbox, arguments: &[&str]) -> PathBuf {
    let library = sandbox.path("venv").join(SITE).join("nvidia/cu13/lib/libnvrtc.so.13");
    sandbox.cc().caller("app", "NVRTC", &[&[text(&library)], arguments].concat())
}

#[test]
fn a_path_that_fits_is_edited_in_place() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let app = nvrtc_program(
        &sandbox,
        &[&runpath(sandbox.path("venv").join(SITE).join("nvidia/cu13/lib:relative"))],
    );
    let before = fs::read(&app).unwrap();
    fs::hard_link(&app, sandbox.path("twin")).unwrap();
    sandbox.cudalink(&["fix", "app", "--dry-run"]).ok().logs("Would fix");
    assert_eq!(fs::read(&app).unwrap(), before);

    symlink("app", &sandbox.path("link"));
    sandbox.cudalink(&["fix", "link"]).ok();
    run_bare(&app).ok().prints("nvrtc status 0");
    sandbox.audit(&app, &[]).is_clean();
    assert_eq!(
        (fs::read(&app).unwrap().len(), fs::read(sandbox.path("twin")).unwrap()),
        (before.len(), before)
    );
    sandbox.cudalink(&["fix", "app"]).ok().logs("loads as it is");
}

#[test]
fn a_rust_program_with_no_path_is_grown_by_patchelf() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[CUDART_12, CUDART_13]));
    let app = sandbox
        .project("link = [\"cudart\"]\ncuda-version = \"12\"\nrpath = \"none\"", "cudart")
        .binary_at("app-copy");
    run_bare(&app).exits(127);
    sandbox.cudalink(&["fix", text(&app)]).ok();
    run_bare(&app).ok().prints("cudart 12090");
    dynamic_section(&app).prints("(RPATH)");
}

#[test]
fn a_string_that_a_symbol_shares_is_not_overwritten() {
    let sandbox = with_patchelf(&Sandbox::new());
    // The linker stores the symbol's name as the tail of the path.
    let library = sandbox.cc().library("libf.so", "int shared_tail(void) { return 0; }", &[]);
    let app = sandbox.cc().program(
        "app",
        "int shared_tail(void); int main(void) { return shared_tail(); }",
        &[text(&library), &runpath("$ORIGIN:relative/shared_tail")],
    );
    sandbox.cudalink(&["fix", "app"]).ok();
    run_bare(&app).ok();
    dynamic_section(&app).prints("rpath: [$ORIGIN]");
}

#[test]
fn a_library_gets_a_direct_dependency_on_what_it_cannot_reach() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[NVRTC_13]));
    let library =
        sandbox.cc().library("libplug.so", &dlopen_note("libnvrtc.so.13", "required"), &[]);
    sandbox
        .cudalink(&["fix", "libplug.so"])
        .ok()
        .logs("libnvrtc-builtins.so.13.0 is a direct dependency");
    sandbox.audit(&library, &[]).is_clean();
}

#[test]
fn the_original_survives_every_failure() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let app = nvrtc_program(&sandbox, &[]);
    let before = fs::read(&app).unwrap();
    let fix = |patchelf: &str| {
        let run = sandbox
            .with("PATCHELF", sandbox.script("tools/patchelf", patchelf))
            .cudalink(&["fix", "app"]);
        assert_eq!(fs::read(&app).unwrap(), before);
        run
    };
    let sound = "[ \"$1\" = --version ] && echo patchelf 0.19.0 && exit; for file; do :; done;";
    for bad in ["0.18.0", "0.17.0", "0.12"] {
        fix(&format!("echo patchelf {bad}"))
            .refuses(2, "known to corrupt files")
            .logs("pip install");
    }
    fix("exit 127").refuses(2, "there is no patchelf");
    fix(&format!("{sound} echo junk > \"$file\"")).refuses(2, "damaged the copy");
    fix(&format!("{sound} echo No space left on device >&2; exit 1")).refuses(2, "No space left");
    assert!(
        !sandbox.dir.read_dir().unwrap().any(|entry| entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with(".cudalink"))
    );
    assert_eq!(fix(&format!("{sound} kill -9 $PPID")).code, None);

    let sandbox = with_patchelf(&sandbox);
    sandbox
        .with("VIRTUAL_ENV", "")
        .cudalink(&["fix", "app"])
        .exits(1)
        .prints("cargo cudalink install nvrtc --cuda 13");
    sandbox
        .command("sh")
        .args(["-c", "trap '' XFSZ; ulimit -f 4; exec cargo-cudalink fix app"])
        .run()
        .refuses(2, "cannot write");
    set_mode(&app, 0o555);
    sandbox.cudalink(&["fix", "app"]).refuses(2, "read-only");
    assert_eq!(fs::read(&app).unwrap(), before);
    sandbox
        .cudalink(&["fix", &format!("venv/{SITE}/nvidia/cu13/lib/libnvrtc.so.13")])
        .exits(2)
        .logs("must stay unmodified");
}

#[test]
fn a_pinned_program_whose_installation_has_moved() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[CUDART_12]));
    let app =
        sandbox.project("link = [\"cudart\"]\nrpath = \"pinned\"", "cudart").binary_at("copy");
    sandbox.cudalink(&["fix", "copy"]).ok().logs("loads as it is");
    fs::rename(sandbox.path("venv"), sandbox.path("moved")).unwrap();
    run_bare(&app).exits(127);
    sandbox.with("VIRTUAL_ENV", sandbox.path("moved")).cudalink(&["fix", "copy"]).ok();
    run_bare(&app).ok().prints("cudart 12090");
}

#[test]
fn appended_data_stays_where_it_is_or_the_edit_is_refused() {
    let sandbox = with_patchelf(&Sandbox::new());
    let library = sandbox.cc().library("lib/libf.so", DEFINE_F, &[]);
    let with_trailer = |flag: &str| {
        let app = sandbox.cc().program("app", CALL_F, &[text(&library), flag]);
        fs::write(&app, [fs::read(&app).unwrap(), b"TRAILER".to_vec()].concat()).unwrap();
        fs::read(app).unwrap()
    };

    for (command, result) in
        [(&["bundle", "app", "--out=dist"][..], "dist/bin/app"), (&["fix", "app"], "app")]
    {
        let before = with_trailer("-g");
        sandbox.cudalink(command).refuses(2, "data is appended to it");
        assert!(fs::read(sandbox.path("app")).unwrap() == before);

        let before = with_trailer(&room_for_a_search_path());
        sandbox.cudalink(command).ok();
        let after = fs::read(sandbox.path(result)).unwrap();
        assert!(after.len() == before.len() && after.ends_with(b"TRAILER"));
        run_bare(&sandbox.path(result)).ok();
    }
}

#[test]
fn a_file_that_patchelf_has_grown_can_be_grown_again() {
    let sandbox = with_patchelf(&Sandbox::new());
    let library = sandbox.cc().library("lib/libf.so", DEFINE_F, &[]);
    for flag in ["-pie", "-no-pie"] {
        let app = sandbox.cc().program("app", CALL_F, &[text(&library), flag]);
        sandbox.cudalink(&["fix", "app"]).ok();

        sandbox.cc().library("deps/libg.so", "", &[]);
        sandbox.cudalink(&["fix", "app", "--load=libg.so"]).ok().logs("deps");
        run_bare(&app).ok();
    }
}

#[test]
fn nvidias_file_is_refused_under_any_name() {
    let sandbox = Sandbox::new();
    copy_tree(
        &wheel(CUDART_12).join("nvidia/cuda_runtime/lib/libcudart.so.12"),
        &sandbox.path("mine.so"),
    );
    sandbox.cc().library("libnvblas.so.12", "", &[]);

    for name in ["mine.so", "libnvblas.so.12"] {
        sandbox.cudalink(&["fix", name]).refuses(2, "must stay unmodified");
    }
}

#[test]
fn a_library_that_a_build_script_made_is_found_in_the_build_directory() {
    let sandbox = with_patchelf(&Sandbox::new());
    sandbox.write("Cargo.toml", "[package]\nname = \"made\"\nedition = \"2024\"\n[workspace]\n");
    write_crate_that_builds_a_library(&sandbox.dir, "");
    let sandbox = sandbox.with("CARGO_TARGET_DIR", "");

    sandbox.cudalink(&["audit"]).exits(1).prints("`cargo cudalink fix target/debug/made`");
    sandbox.cudalink(&["fix", "target/debug/made"]).ok();
    let app = sandbox.path("target/debug/made");
    run_bare(&app).ok();
    sandbox.audit(&app, &[]).is(&["warning[build-dir-path]"]);
}

#[test]
fn an_installed_set_that_a_fixed_program_loads_from_is_kept() {
    let sandbox = with_patchelf(&Sandbox::new().with_stand_in_uv(&[stand_ins::CUDART_13]));
    sandbox.cudalink(&["install", "cudart"]).ok();
    let cudart = sandbox.path("home/sets/x86_64-linux/1/nvidia/cu13/lib/libcudart.so.13");
    let app = sandbox.cc().program("app", MAIN, &["-Wl,--no-as-needed", text(&cudart)]);

    sandbox.cudalink(&["fix", "--dry-run", "app"]).ok();
    sandbox.cudalink(&["list"]).ok().never_says("cudalink fix");
    sandbox.cudalink(&["fix", "app"]).ok();
    sandbox.cudalink(&["uninstall", "--unused"]).ok().logs("`cargo cudalink fix` in");
    run_bare(&app).ok();
}

#[test]
fn a_broken_cargo_configuration_does_not_stop_it() {
    let sandbox = Sandbox::new();
    sandbox.cc().program("app", MAIN, &[]);
    sandbox.cudalink(&["fix", "app"]).ok().never_says("will not know");

    sandbox.write(".cargo/config.toml", "[broken");
    sandbox.cudalink(&["fix", "app"]).ok().logs("loads as it is").logs("will not know of app");
}
