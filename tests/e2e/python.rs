//! Python extensions: building them, and auditing their wheels as installed.

use crate::audit_inputs::capped;
use crate::fix::with_patchelf;
use crate::init::without_cudalink;
use crate::prelude::*;
use std::io::Write;

const TRY_IT: &str = "import cuda_probe as c; print(c.runtime_version(), '.entry' in c.compile_kernel('__global__ void k() {}'))";

fn real_venv(sandbox: &Sandbox, name: &str) -> PathBuf {
    sandbox.command("python3").args(["-m", "venv", name]).run().ok();
    sandbox.path(name)
}

#[track_caller]
fn assert_works(venv: &Path) {
    std::process::Command::new(venv.join("bin/python"))
        .env_clear()
        .current_dir("/")
        .args(["-c", TRY_IT])
        .run()
        .ok()
        .says("13000 True");
}

#[test]
#[ignore = "needs maturin and pyo3, and makes several venvs"]
fn an_extension_finds_the_wheels_beside_it() {
    let sandbox = Sandbox::new().with_callers_path();
    let project = without_cudalink(&sandbox, "python-extension");
    project.write(
        "pyproject.toml",
        project.read("pyproject.toml").replace("auditwheel = \"warn\"\n", ""),
    );
    project.write(
        "src/lib.rs",
        project
            .read("src/lib.rs")
            .replace("    unsafe extern", "    #[link(name = \"cudart\")]\n    unsafe extern"),
    );
    project.cudalink(&["init"]).ok().says(r#"rpath = "wheel""#).says(r#"auditwheel = "warn""#);

    // pip's isolated build environment is the only place with CUDA.
    let installed = real_venv(&sandbox, "installed");
    project.command(installed.join("bin/pip")).args(["install", "."]).run().ok();
    assert_works(&installed);

    let developing = real_venv(&sandbox, "developing");
    project
        .command(developing.join("bin/pip"))
        .args(["install", "maturin", "patchelf", CUDART_13, NVRTC_13])
        .run()
        .ok();
    let project = Project {
        sandbox: sandbox.with("VIRTUAL_ENV", &developing).with_on_path(&developing.join("bin")),
        ..project
    };
    let maturin = |arguments: &[&str]| project.command("maturin").args(arguments).run().ok();
    maturin(&["build", "--out", "wheels"]);
    let built = project.path("wheels").read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(
        text(&built).contains("manylinux") && built.metadata().unwrap().len() < 2 << 20,
        "{built:?}"
    );
    project
        .sandbox
        .audit(&built, &["--portable"])
        .is_clean()
        .loads("libnvrtc-builtins", &developing);
    let fresh = real_venv(&sandbox, "fresh");
    project.command(fresh.join("bin/pip")).arg("install").arg(&built).run().ok();
    assert_works(&fresh);

    maturin(&["develop"]);
    assert_works(&developing);
    project.cargo(&["clean", "-p", "cuda-probe"]).ok();
}

fn make_wheel(sandbox: &Sandbox, requires: &str, members: &[(&str, &[u8])]) -> PathBuf {
    let path = sandbox.path("ext-1.0-cp311-abi3-manylinux_2_28_x86_64.whl");
    let mut archive = zip::ZipWriter::new(fs::File::create(&path).unwrap());
    let metadata = format!("Name: ext\nRequires-Dist: {requires}\n");
    for (name, content) in
        [&[("ext-1.0.dist-info/METADATA", metadata.as_bytes())], members].concat()
    {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(2)))
            .unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap();
    path
}

#[test]
fn a_wheel_is_audited_as_installed() {
    let sandbox = with_patchelf(&Sandbox::new().with_venv(&[CUDART_12]));
    let runtime = sandbox.path("venv").join(SITE).join("nvidia/cuda_runtime/lib/libcudart.so.12");
    let extension = |list: &str, runtime: &Path| {
        fs::read(sandbox.cc().library("ext.abi3.so", "", &[text(runtime), &rpath(list)])).unwrap()
    };
    let audit = |requires: &str, members: &[(&str, &[u8])]| {
        sandbox.audit(&make_wheel(&sandbox, requires, members), &[])
    };
    let (required, beside) =
        ("nvidia_cuda_runtime_cu12 >=12", "$ORIGIN/../nvidia/cuda_runtime/lib");

    let sound = extension(beside, &runtime);
    audit(required, &[("ext/ext.abi3.so", &sound)])
        .is_clean()
        .loads("libcudart", &sandbox.path("venv"));
    audit("cuda-toolkit[cudart]==12.*", &[("ext-1.0.data/platlib/ext/ext.abi3.so", &sound)])
        .is_clean();
    for (requires, complaints) in [
        ("nvidia-cuda-runtime-cu12; sys_platform == 'linux' and python_version > '3'", &[][..]),
        ("nvidia-cuda-runtime-cu12; platform_system != 'Darwin'", &[]),
        ("nvidia-cuda-runtime-cu12; sys_platform == 'win32'", &["error[missing-library]"]),
        ("cuda-toolkit[cudart]>=13", &["error[missing-library]"]),
        ("nvidia-cuda-runtime-cu12; extra == 'dev'", &["warning[missing-library]"]),
    ] {
        audit(requires, &[("ext/ext.abi3.so", &sound)]).is(complaints);
    }
    audit("numpy", &[("ext/ext.abi3.so", &sound)]).is(&["error[missing-library]"]).has(
        "error[missing-library]",
        "nvidia-cuda-runtime-cu12, which the wheel does not require",
    );
    audit(required, &[("ext/deeper/ext.abi3.so", &sound)])
        .is(&["error[missing-library]"])
        .has("error[missing-library]", ".whl/ext/deeper/ext.abi3.so");
    audit(
        required,
        &[("ext/ext.abi3.so", &extension(&format!("{beside}:/home/builder/lib"), &runtime))],
    )
    .is(&["error[build-dir-path]"]);

    // As `auditwheel repair` leaves it.
    let renamed = sandbox.path("libcudart-1a2b3c4d.so.12");
    copy_tree(&runtime, &renamed);
    sandbox
        .command("sh")
        .args([
            "-c",
            "\"$PATCHELF\" --set-soname libcudart-1a2b3c4d.so.12 libcudart-1a2b3c4d.so.12",
        ])
        .run()
        .ok();
    let members = [
        ("ext/ext.abi3.so", &*extension("$ORIGIN/../ext.libs", &renamed)),
        ("ext.libs/libcudart-1a2b3c4d.so.12", &fs::read(&renamed).unwrap()),
    ];
    audit("numpy", &members).is(&["error[renamed-library]"]);
}

#[test]
fn a_hostile_archive_is_refused() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.with("TMPDIR", sandbox.path("system"));
    for name in ["../../escaped", "a/../../../escaped", text(&sandbox.path("escaped"))] {
        sandbox
            .cudalink(&["audit", text(&make_wheel(&sandbox, "", &[(name, b"x")]))])
            .exits(2)
            .refuses("would escape");
    }
    capped(
        &sandbox,
        &["audit", text(&make_wheel(&sandbox, "", &[("zeros", &vec![0; 400 << 20])]))],
    )
    .exits(2)
    .refuses("it unpacks to more than");
    sandbox
        .cudalink(&["audit", text(&make_wheel(&sandbox, "", &[("pure.py", b"")]))])
        .exits(2)
        .refuses("nothing to audit");
    assert!(
        !sandbox.path("escaped").exists()
            && sandbox.path("system").read_dir().unwrap().next().is_none()
    );
}

#[test]
fn an_extension_is_not_tied_to_one_minor_unless_its_wheel_is() {
    let sandbox = Sandbox::new().with_venv(&[NVRTC_13]);
    let project = sandbox.project("load = [\"nvrtc\"]\nrpath = \"wheel\"\n[lib]\ncrate-type = [\"cdylib\"]\npath = \"src/main.rs\"", "open_nvrtc");
    project
        .audit(&["--lib"])
        .is_clean()
        .has("note[not-checked]", "as pip would install it")
        .loads("libnvrtc-builtins", &sandbox.path("venv"));
    let built = project.artifacts(&["build", "--lib"]).pop().unwrap();
    dynamic_section(&built).says("libnvrtc.so.13").never_says("builtins");

    let builtins =
        sandbox.path("venv").join(SITE).join("nvidia/cu13/lib/libnvrtc-builtins.so.13.0");
    let tied = fs::read(sandbox.cc().library(
        "ext.so",
        "",
        &[text(&builtins), &rpath("$ORIGIN/../nvidia/cu13/lib")],
    ))
    .unwrap();
    let audit =
        |requires| sandbox.audit(&make_wheel(&sandbox, requires, &[("ext/ext.so", &tied)]), &[]);
    audit("nvidia-cuda-nvrtc").has("error[missing-library]", "nvidia-cuda-nvrtc==13.0.*");
    audit("nvidia-cuda-nvrtc (==13.0.*)").is_clean();
}

#[test]
fn an_extension_may_count_on_pythons_libm() {
    let sandbox = Sandbox::new();
    for (name, passes) in [("x.cpython-312-x86_64-linux-gnu.so", true), ("libx.so", false)] {
        let library = sandbox.cc().library(
            name,
            "double log10(double); double f(double x) { return log10(x); }",
            &[],
        );
        assert_eq!(sandbox.audit(&library, &[]).passed(), passes, "{name}");
    }
}
