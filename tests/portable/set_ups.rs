//! CUDA for Windows, imitated by files that have the right names.

use cudalink_tests::handmade::dll;
use cudalink_tests::images::Tar;
use cudalink_tests::{Sandbox, write};
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

pub const MSVC: &str = "x86_64-pc-windows-msvc";
pub const RUNTIME: &str = "cudart64_13.dll";
pub const VENV_SITE: &str = "my venv/Lib/site-packages";

/// A sandbox whose commands choose CUDA for Windows, on whichever host.
pub fn for_windows() -> Sandbox {
    Sandbox::new().with("CARGO_BUILD_TARGET", MSVC)
}

/// Installs the runtime's wheel in a directory, and returns the DLL's path.
pub fn install_runtime(sandbox: &Sandbox, site: &str) -> PathBuf {
    let library = format!("nvidia/cu13/bin/x86_64/{RUNTIME}");
    let info = format!("{site}/nvidia_cuda_runtime-13.0.96.dist-info");
    sandbox.write(&format!("{info}/RECORD"), format!("{library},,\n"));
    sandbox.write(&format!("{info}/License.txt"), "A stand-in for the licence.");

    for header in ["cuda_runtime.h", "cuda_runtime_api.h", "crt/host_config.h"] {
        sandbox.write(&format!("{site}/nvidia/cu13/include/{header}"), "");
    }
    sandbox.write(&format!("{site}/{library}"), dll(&[]))
}

/// With an active venv that has the runtime's wheel. Also returns the DLL's path.
pub fn with_runtime(sandbox: &Sandbox) -> (Sandbox, PathBuf) {
    sandbox.write("my venv/pyvenv.cfg", "");
    (sandbox.with("VIRTUAL_ENV", sandbox.path("my venv")), install_runtime(sandbox, VENV_SITE))
}

/// A file that this host takes for a program. It holds its own name, and cannot be run.
pub fn program_in(dir: &Path, name: &str) -> PathBuf {
    let path = dir.join(format!("{name}{EXE_SUFFIX}"));
    write(&path, name);
    #[cfg(unix)]
    cudalink_tests::set_mode(&path, 0o755);
    path
}

/// Writes `app.deb`, which installs these files.
pub fn debian_package(sandbox: &Sandbox, files: &Tar) -> PathBuf {
    let control = Tar::default().file("control", "Package: app\n");
    let members = [
        ("debian-binary", b"2.0\n".to_vec()),
        ("control.tar", control.plain()),
        ("data.tar", files.plain()),
    ];

    // Each member has an even size, and so needs no padding.
    let mut archive = b"!<arch>\n".to_vec();
    for (name, content) in members {
        archive.extend(
            format!("{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`\n", 0, 644, content.len()).bytes(),
        );
        archive.extend(content);
    }
    sandbox.write("app.deb", archive)
}
