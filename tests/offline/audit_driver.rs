//! Where the root or the machine has a driver, the audit judges against it.

use crate::prelude::*;

const LIB: &str = "root/usr/lib/x86_64-linux-gnu";
const WSL: &str = "root/usr/lib/wsl/lib";

/// A sandbox whose `root` has this machine's loader and libc.
fn with_root() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in ["lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6"] {
        let content = fs::read(Path::new("/").join(file)).unwrap();
        set_mode(&sandbox.write(&format!("root/{file}"), content), 0o755);
    }
    fs::create_dir_all(sandbox.path(LIB)).unwrap();
    sandbox
}

fn audit(sandbox: &Sandbox, flags: &[&str]) -> Audit {
    sandbox.audit(&sandbox.path("root/app"), &[&["--sysroot=root"], flags].concat())
}

fn opening(names: &str) -> String {
    format!(
        "void *dlopen(const char *, int); const char *names[] = {{ {names} }};
        int main() {{ return !dlopen(names[0], 2); }}"
    )
}

#[test]
fn a_roots_old_driver_is_an_error_without_the_flag() {
    let sandbox = with_root();
    let runtime = sandbox.cc().library(&format!("{LIB}/libcudart.so.13"), "", &[]);
    sandbox.cc().program("root/app", MAIN, &[text(&runtime)]);
    audit(&sandbox, &[]).is_clean();

    sandbox.driver_in(LIB, "550.54.15");
    audit(&sandbox, &[]).is(&["error[driver-too-old]"]).has("error[driver-too-old]", "not 550");
    audit(&sandbox, &["--driver=580"]).is_clean();
    fs::remove_file(sandbox.path(LIB).join("libcuda.so.1")).unwrap();
    sandbox.driver_in(LIB, "580.95.05");
    audit(&sandbox, &[]).is_clean();
}

#[test]
fn this_machines_old_driver_only_warns_about_what_is_shipped() {
    let sandbox = Sandbox::new();
    let runtime = sandbox.cc().library("dist/libcudart.so.13", "", &[]);
    let app = sandbox.cc().program("dist/app", MAIN, &[text(&runtime), &rpath("$ORIGIN")]);
    sandbox.driver_in("system/usr/lib64", "550.54.15");

    sandbox.audit(&app, &[]).is(&["error[driver-too-old]"]);
    sandbox.audit(&app, &["--portable"]).is(&["warning[driver-too-old]"]);
}

#[test]
fn a_plain_name_fails_where_the_driver_has_only_the_soname() {
    let sandbox = with_root();
    sandbox.cc().program("root/app", &opening(r#""libnvidia-ml.so""#), &[]);
    let declared = || audit(&sandbox, &["--load=libnvidia-ml.so"]);
    declared().is_clean().has("note[missing-library]", "not installed here");
    audit(&sandbox, &[]).is_clean();

    sandbox.cc().library(&format!("{LIB}/libnvidia-ml.so.1"), "", &[]);
    audit(&sandbox, &[]).is(&["warning[missing-dlopen]"]);
    let help = declared().is(&["error[missing-library]"]).help("missing-library");

    sandbox.cc().program("root/app", &opening(r#""libnvidia-ml.so.1", "libnvidia-ml.so""#), &[]);
    audit(&sandbox, &[]).is_clean();
    sandbox.command("sh").args(["-c", help.split('`').nth(1).unwrap()]).run().ok();
    declared().is_clean().lacks("missing-library");
}

#[test]
fn under_wsl_a_linux_driver_must_not_load() {
    let sandbox = with_root();
    let from_windows = sandbox.cc().library(&format!("{WSL}/libcuda.so.1"), "int cuInit;", &[]);
    sandbox.cc().program("root/app", MAIN, &[text(&from_windows), &rpath("/usr/lib/wsl/lib")]);
    sandbox.driver_with(LIB, DEFINE_F);
    audit(&sandbox, &[]).is_clean();

    audit(&sandbox, &["--load=libcuda.so"]).has("error[wrong-driver]", "no GPU under WSL");
}

#[test]
fn a_driver_that_is_there_is_never_said_to_be_absent() {
    let sandbox = with_root();
    let driver = sandbox.cc().library(&format!("{WSL}/libcuda.so.1"), "", &[]);
    sandbox.cc().program("root/app", MAIN, &[text(&driver)]);
    audit(&sandbox, &[]).has("warning[missing-library]", "the driver is in");

    fs::rename(driver, sandbox.path(LIB).join("libcuda.so.1")).unwrap();
    audit(&sandbox, &["--load=nvcuvid"]).has("warning[missing-library]", "has no libnvcuvid.so.1");
}
