//! Extensions are judged as Python would load them, with what their package does first.

use crate::prelude::*;

const EXTENSION: &str = "int f(void); int PyInit_ext(void) { return f(); }";
const PRELOAD: &str = "import ctypes, os
here = os.path.dirname(__file__)
ctypes.CDLL(here + '/../nvidia/cuda_runtime/lib/libcudart.so.12', ctypes.RTLD_GLOBAL)
";

/// A site-packages with a runtime, and a package whose extension has no search path to it.
fn site(sandbox: &Sandbox) -> PathBuf {
    let runtime =
        sandbox.cc().library("site/nvidia/cuda_runtime/lib/libcudart.so.12", DEFINE_F, &[]);
    sandbox.cc().library("site/pkg/ext.so", EXTENSION, &[text(&runtime)]);
    sandbox.write("site/pkg/__init__.py", "");
    sandbox.path("site/pkg")
}

#[test]
fn a_library_that_the_package_loads_first_counts() {
    let sandbox = Sandbox::new();
    let package = site(&sandbox);
    let audit = || sandbox.audit(&package, &[]);

    let failed = audit().is(&["error[missing-library]"]).has("error[missing-library]", "it is in");
    assert!(!failed.0.to_string().contains("cudalink install"));
    for code in
        [PRELOAD.replace("ctypes.CDLL", "# ctypes.CDLL"), PRELOAD.replace("cudart", "other")]
    {
        sandbox.write("site/pkg/__init__.py", code);
        audit().is(&["error[missing-library]"]);
    }

    sandbox.write("site/pkg/__init__.py", PRELOAD);
    audit()
        .is_clean()
        .has("note[not-checked]", "__init__.py")
        .loads("libcudart", &sandbox.path("site"));

    // The library is really looked into.
    sandbox.cc().library("site/nvidia/cuda_runtime/lib/libcudart.so.12", "", &[]);
    audit().is(&["error[missing-symbol]"]);
}

#[test]
fn code_that_never_runs_loads_nothing_and_fix_counts_on_none() {
    let sandbox = Sandbox::new();
    let package = site(&sandbox);
    sandbox.write("site/pkg/util.py", PRELOAD);
    sandbox.audit(&package, &[]).is(&["error[missing-library]"]);

    sandbox.write("site/pkg/__init__.py", "from . import util");
    sandbox.audit(&package, &[]).is_clean();
    let runtime = sandbox.path("site/nvidia/cuda_runtime/lib/libcudart.so.12");
    let room = room_for_a_search_path();
    sandbox.cc().library("site/pkg/ext.so", EXTENSION, &[text(&runtime), &room]);
    sandbox.cudalink(&["fix", "site/pkg/ext.so"]).ok().logs("Fixed");
    sandbox.write("site/pkg/__init__.py", "");
    sandbox.audit(&package, &[]).is_clean();
}

#[test]
fn a_wheel_must_not_import_a_binary_of_another_system() {
    let sandbox = Sandbox::new();
    let sound = fs::read(sandbox.cc().library("ok.so", "", &[])).unwrap();

    for (code, passes) in [("from . import ok", true), ("from . import ok, mac", false)] {
        let members = [
            ("p/__init__.py", code.as_bytes()),
            ("p/ok.so", &sound),
            ("p/mac.so", b"\xcf\xfa\xed\xfe"),
        ];
        assert_eq!(sandbox.audit(&make_wheel(&sandbox, "", &members), &[]).passed(), passes);
    }
}

#[test]
fn a_global_preload_serves_an_extension_that_does_not_link_it() {
    let sandbox = Sandbox::new();
    let package = site(&sandbox);
    sandbox.cc().library("site/pkg/ext.so", EXTENSION, &[]);

    sandbox.write("site/pkg/__init__.py", PRELOAD);
    sandbox.audit(&package, &[]).is_clean();
    sandbox.write("site/pkg/__init__.py", PRELOAD.replace(", ctypes.RTLD_GLOBAL", ""));
    sandbox.audit(&package, &[]).is(&["error[missing-symbol]"]);
}

#[test]
fn importing_another_package_loads_its_libraries() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("site/engine/lib/libengine.so", DEFINE_F, &[]);
    let extension = sandbox.cc().library("site/pkg/ext.so", EXTENSION, &[text(&library)]);

    sandbox.write("site/pkg/__init__.py", "import engine");
    sandbox.audit(&extension, &[]).is(&["error[missing-library]"]);

    sandbox.cc().library("site/engine/_C.so", "", &[text(&library), &rpath("$ORIGIN/lib")]);
    for (code, passes) in [("import engine", true), ("import os", false)] {
        sandbox.write("site/pkg/__init__.py", code);
        assert_eq!(sandbox.audit(&extension, &[]).passed(), passes, "{code}");
    }
}

#[test]
fn a_part_that_the_package_can_do_without_is_a_warning() {
    const CHOOSE: &str =
        "try:\n    from . import ext\nexcept ImportError:\n    from . import cpu\n";
    let sandbox = Sandbox::new();
    let package = site(&sandbox);
    let audit = |code: &str| {
        sandbox.write("site/pkg/__init__.py", code);
        sandbox.audit(&package, &[])
    };
    audit(CHOOSE).is(&["error[missing-library]"]);

    sandbox.cc().library("site/pkg/cpu.so", "int PyInit_cpu;", &[]);
    audit(CHOOSE).is(&["error[missing-library]"]);

    let with_ptx = r#"int PyInit_other; const char *ptx = ".version 8.0\n.target sm_80\n";"#;
    sandbox.cc().library("site/pkg/other.so", with_ptx, &[]);
    audit(CHOOSE).is(&["warning[missing-library]"]);
    sandbox.audit(&package.join("ext.so"), &[]).is(&["error[missing-library]"]);

    audit(&CHOOSE.replace("from . import cpu", "raise")).is(&["error[missing-library]"]);
    audit("ctypes.CDLL(here + '/ext.so')").is(&["error[missing-library]"]);

    sandbox.write("site/pkg/core.py", "from pkg.ext import f");
    audit(&format!("from .core import f\n{CHOOSE}")).is(&["error[missing-library]"]);
}

#[test]
fn what_an_extension_opens_cannot_see_what_it_links() {
    let sandbox = Sandbox::new();
    let front = sandbox.cc().library("libfront.so", DEFINE_F, &[]);
    let backend = |flags: &[&str]| {
        sandbox.cc().library("libback.so", "int f(); int g() { return f(); }", flags)
    };
    let flags = [text(&front), &rpath("$ORIGIN")];
    let extension = sandbox.cc().library("ext.abi3.so", EXTENSION, &flags);
    let program = sandbox.cc().program("app", MAIN, &flags);

    backend(&[]);
    sandbox.audit(&extension, &["--load=libback.so"]).is(&["error[missing-symbol]"]);
    sandbox.audit(&program, &["--load=libback.so"]).is_clean();
    backend(&[text(&front)]);
    sandbox.audit(&extension, &["--load=libback.so"]).is_clean();
}

#[test]
fn an_extension_inherits_the_rpath_of_its_python() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("env/lib/libf.so", DEFINE_F, &[]);
    let extension =
        sandbox.cc().library(&format!("env/{SITE}/ext.so"), EXTENSION, &[text(&library)]);
    let source =
        format!("#include <dlfcn.h>\nint main() {{ return !dlopen({extension:?}, RTLD_NOW); }}");

    for (search_path, loads) in
        [(rpath("$ORIGIN/../lib"), true), (runpath("$ORIGIN/../lib"), false)]
    {
        let python = sandbox.cc().program("env/bin/python3.11", &source, &[&search_path]);
        assert_eq!(run_bare(&python).code == Some(0), loads);
        assert_eq!(sandbox.audit(&extension, &[]).passed(), loads);
    }
}

#[test]
fn a_requirement_counts_where_its_marker_and_versions_say() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let runtime = sandbox.path(&format!("venv/{SITE}/nvidia/cuda_runtime/lib/libcudart.so.12"));
    let flags = [text(&runtime), &rpath("$ORIGIN/../nvidia/cuda_runtime/lib")];
    let extension = fs::read(sandbox.cc().library("ext.so", "", &flags)).unwrap();

    for (rest, passes) in [
        (">12", true),
        (";\n platform_machine == 'x86_64' and python_version >= '3.11'", true),
        ("; os_name == 'nt'", false),
        ("; platform_machine == 'aarch64'", false),
        // The wheel is for every Python from 3.11 on.
        ("; python_version < '3.13'", false),
        ("==11.8.89.post1", false),
    ] {
        let requirement = format!("nvidia-cuda-runtime-cu12{rest}");
        let wheel = make_wheel(&sandbox, &requirement, &[("ext/ext.abi3.so", &extension)]);
        assert_eq!(sandbox.audit(&wheel, &[]).passed(), passes, "{requirement}");
    }

    // Who may read this machine's packages has no bearing on the wheel.
    set_mode(&sandbox.path("venv"), 0o700);
    let wheel =
        make_wheel(&sandbox, "nvidia-cuda-runtime-cu12", &[("ext/ext.abi3.so", &extension)]);
    sandbox.audit(&wheel, &["--portable"]).is_clean();
}

#[test]
fn data_directories_land_where_pip_puts_them() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("libf.so", DEFINE_F, &[]);
    let audit = |user: &str, search_path: &str| {
        let flags = [text(&library), &rpath(search_path)];
        let bytes = fs::read(sandbox.cc().library("libuser.so", "", &flags)).unwrap();
        let members =
            [("ext-1.0.data/data/lib/libf.so", &fs::read(&library).unwrap()[..]), (user, &bytes)];
        sandbox.audit(&make_wheel(&sandbox, "", &members), &[]).passed()
    };

    assert!(audit("ext-1.0.data/scripts/user", "$ORIGIN/../lib"));
    assert!(audit("ext-1.0.data/platlib/ext/user.so", "$ORIGIN/../../.."));
    assert!(!audit("ext-1.0.data/scripts/user", "$ORIGIN/../data/lib"));
}

#[test]
fn a_wheels_tags_are_held_against_its_files() {
    let sandbox = Sandbox::new();
    let source = "int pthread_create(); int PyInit_ext() { return pthread_create(); }";
    let extension = fs::read(sandbox.cc().library("ext.so", source, &["-fno-builtin"])).unwrap();
    let wheel = make_wheel(&sandbox, "", &[("ext/ext.abi3.so", &extension)]);
    sandbox.audit(&wheel, &[]).is_clean().has("note[glibc-too-new]", "tag promises glibc 2.28");

    for (name, passes) in [
        ("arm64_ext-1-py3-none-linux_x86_64.whl", true),
        ("ext-1-py3-none-linux_aarch64.whl", false),
    ] {
        copy_tree(&wheel, &sandbox.path(name));
        assert_eq!(sandbox.audit(&sandbox.path(name), &[]).passed(), passes, "{name}");
    }
}
