//! Installed packages are judged by what they declare. Python itself says whether each imports.

use crate::prelude::*;

/// Makes a file use CUDA without needing any of its libraries.
const PTX: &str = r#"const char *ptx = ".version 8.0\n.target sm_80\n";"#;

const LOAD: &str = "import ctypes, os
def load_library():
    ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'lib', 'NAME'))
";

/// A site-packages directory that a test fills.
struct Site {
    sandbox: Sandbox,
    dir: String,
}

impl Site {
    fn new() -> Self {
        Self { sandbox: Sandbox::new(), dir: format!("env/{SITE}") }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path(&format!("{}/{name}", self.dir))
    }

    fn write(&self, name: &str, content: &str) {
        write(&self.path(name), content);
    }

    fn library(&self, name: &str, source: &str, links: &[&Path]) -> PathBuf {
        let flags: Vec<&str> = links.iter().map(|path| text(path)).collect();
        self.sandbox.cc().library(&format!("{}/{name}", self.dir), source, &flags)
    }

    /// An extension module that Python really imports, if it finds what it links.
    fn extension(&self, name: &str, source: &str, links: &[&Path]) {
        let module = name.rsplit('/').next().unwrap();
        let source = format!(
            r#"{source} void *PyModule_Create2(void *, int);
            static struct {{ long head[5]; const char *name, *doc; long size; void *rest[5]; }}
                module = {{ {{ 1 }}, "{module}", 0, -1 }};
            void *PyInit_{module}(void) {{ return PyModule_Create2(&module, 1013); }}"#
        );
        self.library(&format!("{name}.abi3.so"), &source, links);
    }

    /// A library that is on no search path and in no package.
    fn absent(&self) -> PathBuf {
        self.sandbox.cc().library("elsewhere/libabsent.so", DEFINE_F, &[])
    }

    /// Records the files below `dir` as the package `name`, as pip does.
    fn install(&self, name: &str, dir: &str, headers: &str) {
        let files = crate::transcript::files_below(&self.path(dir));
        let record: String =
            files.into_iter().map(|(path, _)| format!("{dir}/{path},,\n")).collect();
        let info = format!("{}-1.0.dist-info", name.replace('-', "_"));
        self.write(&format!("{info}/RECORD"), &record);
        self.write(&format!("{info}/METADATA"), &format!("Name: {name}\n{headers}\n"));
        self.write(&format!("{info}/INSTALLER"), "pip\n");
    }

    fn imports(&self, module: &str) -> bool {
        let mut python = self.sandbox.command("python3");
        python.current_dir(self.path("")).args(["-B", "-c", &format!("import {module}")]);
        python.run().code == Some(0)
    }

    fn audit(&self) -> Audit {
        self.sandbox.audit(&self.sandbox.path("env"), &[])
    }
}

/// As in RAPIDS: `mem` has `libmem` load a library, and that first has `logger` load another.
fn three_packages() -> Site {
    let site = Site::new();
    let logger = site.library("logger/lib/liblogger.so", DEFINE_F, &[]);
    let memory = site.library("libmem/lib/libmem.so", PTX, &[&logger]);
    site.extension("mem/_a", "", &[&memory, &logger]);
    site.extension("mem/_b", "", &[&memory, &logger]);

    site.write("logger/__init__.py", &LOAD.replace("NAME", "liblogger.so"));
    let first = "():\n    import logger; logger.load_library()";
    site.write("libmem/__init__.py", &LOAD.replace("NAME", "libmem.so").replace("():", first));
    site.write("mem/__init__.py", "import libmem\nlibmem.load_library()\nfrom mem import _a, _b");
    site.install("logger", "logger", "");
    site.install("libmem-cu12", "libmem", "Requires-Dist: logger");
    site.install("mem-cu12", "mem", "Requires-Dist: libmem-cu12");
    site
}

#[test]
fn a_library_that_a_requirement_loads_counts_at_any_depth() {
    let site = three_packages();
    assert!(site.imports("mem"));
    site.audit().is_clean();
    let healthy = site.sandbox.cudalink(&["audit", "env"]).ok().prints("more notes with -v");
    assert_eq!(healthy.stdout.lines().count(), 1);
    site.sandbox.cudalink(&["audit", "-v", "env"]).ok().prints("is taken to load that first");

    // The library is still within the requirements, but the package does not have it loaded.
    site.write("mem/__init__.py", "from mem import _a, _b");
    assert!(!site.imports("mem") && site.imports("libmem; libmem.load_library(); import mem"));
    site.audit().passes().has("warning[not-checked]", "cannot tell");

    site.write("libmem/__init__.py", "");
    site.write("logger/__init__.py", "");
    site.audit().has("error[missing-library]", "libmem.so");
}

#[test]
fn a_deleted_library_is_one_finding_without_advice_about_rust() {
    let site = three_packages();
    fs::remove_file(site.path("logger/lib/liblogger.so")).unwrap();
    assert!(!site.imports("mem"));

    let run = site.sandbox.cudalink(&["audit", "env"]).exits(1).prints("install `logger` again");
    assert_eq!(run.stdout.matches("error[").count(), 1, "{}", run.stdout);
    assert!(!run.stdout.contains("cudalink"), "{}", run.stdout);
}

#[test]
fn a_library_that_only_python_loads_is_missed_when_it_is_deleted() {
    let site = Site::new();
    site.library("boost/lib/libboost.so", PTX, &[]);
    site.write("boost/__init__.py", &(LOAD.replace("NAME", "libboost.so") + "load_library()"));
    site.install("boost", "boost", "Classifier: Environment :: GPU :: NVIDIA CUDA");
    site.library("nvidia/cu13/lib/libcufft.so.12", "", &[]);
    site.install("nvidia-cufft", "nvidia", "");
    site.audit().is_clean();

    // People delete what nothing uses.
    fs::remove_file(site.path("nvidia/cu13/lib/libcufft.so.12")).unwrap();
    assert!(site.imports("boost"));
    site.audit().is(&["warning[missing-library]"]);

    fs::remove_file(site.path("boost/lib/libboost.so")).unwrap();
    assert!(!site.imports("boost"));
    site.audit().has("error[missing-library]", "libboost.so, which is gone");

    let layer = Tar::base(&site.sandbox);
    let config = serde_json::json!({ "Cmd": ["/bin/sh"] });
    let image =
        docker_save(&site.sandbox, config, &[&layer, &Tar::of_dir(&site.sandbox.path("env"))]);
    site.sandbox.audit(&image, &[]).has("error[missing-library]", "libboost.so, which is gone");
}

#[test]
fn a_package_with_a_cuda_part_misses_what_it_loads_although_it_declares_no_cuda() {
    for (other_part, level) in [(PTX, "error"), ("", "warning")] {
        let site = Site::new();
        site.library("vision/_ops.so", "", &[]);
        site.library("vision/_image.so", other_part, &[]);
        let code = "import ctypes\ndef load(name): ctypes.CDLL(name + '.so')\nOPS = '_ops'";
        site.write("vision/__init__.py", code);
        site.install("vision", "vision", "");
        site.audit().is_clean();

        fs::remove_file(site.path("vision/_ops.so")).unwrap();
        site.audit().is(&[&format!("{level}[missing-library]")]);
    }
}

#[test]
fn a_package_that_was_removed_whole_is_missed_only_if_other_code_loads_its_library() {
    let site = Site::new();
    site.library("jit/lib/libjit.so", PTX, &[]);
    site.write("jit/__init__.py", "");
    site.install("jit-cu12", "jit", "");
    site.extension("model/_core", PTX, &[]);
    site.write("model/__init__.py", "import ctypes\nctypes.CDLL(None)\nBACKEND = 'jit'");
    site.install("model", "model", "Requires-Dist: jit-cu12");

    fs::remove_dir_all(site.path("jit")).unwrap();
    assert!(site.imports("model"));
    site.audit().is_clean();

    site.write("model/__init__.py", "import ctypes\nctypes.CDLL('jit/lib/libjit.so')");
    assert!(!site.imports("model"));
    site.audit().has("error[missing-library]", "libjit.so, which is gone");
}

#[test]
fn a_part_is_optional_only_if_the_import_works_and_another_cuda_part_loads() {
    let site = Site::new();
    site.extension("space/codec/fast", PTX, &[&site.absent()]);
    site.extension("space/codec/other", "", &[]);
    let guarded = "try:\n    from . import fast\nexcept ImportError:\n    pass";
    site.write("space/codec/__init__.py", guarded);
    site.install("space-codec", "space", "");
    site.audit().is(&["error[missing-library]"]);

    site.extension("space/codec/other", PTX, &[]);
    for code in [
        guarded,
        "",
        "'''\nfrom . import fast\n'''",
        "from space.codec.fast import *",
        "'''Raises ImportError.'''\nimport warnings\nwith warnings.catch_warnings(): from . import fast",
        &guarded.replace("ImportError", "ModuleNotFoundError"),
        &guarded.replace("pass", "print('no')\n    raise"),
    ] {
        site.write("space/codec/__init__.py", code);
        let level = if site.imports("space.codec") { "warning" } else { "error" };
        site.audit().is(&[&format!("{level}[missing-library]")]);
    }
}

#[test]
fn in_someone_elses_environment_only_cuda_fails() {
    let site = Site::new();
    site.sandbox.write("env/pyvenv.cfg", "");
    site.sandbox.cc().library("env/lib/libplugin.so", "int f(); int g() { return f(); }", &[]);
    site.extension("plot/_tk", "", &[&site.absent()]);
    site.write("plot/__init__.py", "");
    site.install("plot", "plot", "");
    site.audit().is_clean();
    assert!(!site.sandbox.audit(&site.path("plot"), &[]).passed());

    site.write("plot/__init__.py", "from . import _tk");
    site.audit().is(&["warning[missing-library]"]);

    site.write("solver/__init__.py", "import plot");
    site.install("solver-cu12", "solver", "Requires-Dist: plot");
    site.audit().is(&["error[missing-library]"]);
}

#[test]
fn conda_packages_are_told_apart_by_their_records() {
    let site = Site::new();
    let (sandbox, absent) = (&site.sandbox, site.absent());
    let package = |name: &str, source: &str| {
        sandbox.cc().library(&format!("env/lib/lib{name}.so"), source, &[text(&absent)]);
        let record = format!(r#"{{ "files": ["lib/lib{name}.so"], "depends": ["libgcc >=14"] }}"#);
        sandbox.write(&format!("env/conda-meta/{name}-1.0-0.json"), record);
    };

    package("tcl", "");
    sandbox.cc().library("env/pkgs/old-1.0/lib/libold.so", PTX, &[text(&absent)]);
    site.audit().is_clean();
    package("solver", PTX);
    site.audit().is(&["error[missing-library]"]);
}

#[test]
fn neither_a_plug_in_nor_python_excuses_a_library() {
    let site = Site::new();
    let (sandbox, absent) = (&site.sandbox, site.absent());
    let main = sandbox.cc().library("env/lib/libcutensor.so.2", "", &[text(&absent)]);
    sandbox.cc().program("env/bin/python", MAIN, &[]);
    site.audit().is(&["error[missing-library]"]);

    sandbox.cc().library("env/lib/libcutensorMg.so.2", "", &[text(&main), &rpath("$ORIGIN")]);
    site.audit().is(&["error[missing-library]"]);

    sandbox.cc().library("env/lib/libcutensor.so.2", "", &[]);
    sandbox.cc().library("env/lib/libcutensorMg.so.2", "", &[text(&absent)]);
    site.audit().is_clean();
}

#[test]
fn an_optional_part_does_not_excuse_a_library_that_lacks_the_same_file() {
    let site = Site::new();
    let absent = site.absent();
    let main = site.library("libsolver/lib/libsolver.so", PTX, &[]);
    site.write("libsolver/__init__.py", &LOAD.replace("NAME", "libsolver.so"));
    site.install("libsolver-cu12", "libsolver", "");
    site.extension("solver/common", PTX, &[]);
    site.extension("solver/sparse", "", &[&absent, &main]);
    site.write("solver/__init__.py", "import libsolver\nlibsolver.load_library()");
    site.install("solver-cu12", "solver", "Requires-Dist: libsolver-cu12");
    assert!(site.imports("solver"));
    site.audit().is(&["warning[missing-library]"]);

    site.library("libsolver/lib/libsolver.so", PTX, &[&absent]);
    assert!(!site.imports("solver"));
    site.audit().is(&["error[missing-library]"]);
}

#[test]
fn advice_names_the_package_of_the_right_cuda_major() {
    let site = Site::new();
    let nccl = site.sandbox.cc().library("elsewhere/libnccl.so.2", "", &[]);
    let runtime = site.sandbox.cc().library("elsewhere/libcudart.so.12", "", &[]);
    let help = || site.audit().help("missing-library");

    site.extension("solver/_core", "", &[&nccl, &runtime]);
    site.install("solver", "solver", "");
    assert!(help().contains("nvidia-nccl-cu12"), "{}", help());

    site.extension("solver/_core", "", &[&nccl]);
    assert!(!help().contains("-cu1"), "{}", help());
    site.install("solver", "solver", "Requires-Dist: cuda-bindings-cu12");
    assert!(help().contains("nvidia-nccl-cu12"), "{}", help());

    let old_cudnn = site.sandbox.cc().library("elsewhere/libcudnn.so.8", "", &[]);
    site.extension("solver/_core", "", &[&old_cudnn]);
    assert!(help().contains("nvidia-cudnn-cu12==8.*"), "{}", help());
}

#[test]
fn a_subpackage_named_include_is_read_like_any_other() {
    let site = Site::new();
    let library = site.library("app/include/lib/libown.so", PTX, &[]);
    site.extension("app/_core", "", &[&library]);
    site.write(
        "app/__init__.py",
        "from .include import load_library\nload_library()\nfrom . import _core",
    );
    site.write("app/include/__init__.py", &LOAD.replace("NAME", "libown.so"));
    let audit = || site.sandbox.audit(&site.path("app/_core.abi3.so"), &[]);
    assert!(site.imports("app"));
    audit().is_clean();

    site.write("app/include/__init__.py", "def load_library(): pass");
    assert!(!site.imports("app"));
    audit().has("error[missing-library]", "libown.so");
}

#[test]
fn a_library_has_the_libc_and_the_python_of_its_process() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("liba.so", DEFINE_F, &["-Wl,-z,nodefaultlib"]);
    sandbox.audit(&library, &[]).is_clean();
    let program = sandbox.cc().program("app", MAIN, &["-Wl,-z,nodefaultlib"]);
    run_bare(&program).fails();
    assert!(!sandbox.audit(&program, &[]).passed());

    let source = "void PyErr_Clear(); double cos(double); double f(double x) { PyErr_Clear(); return cos(x); }";
    let helper = sandbox.cc().library("pkg/libcommon.so", source, &[]);
    sandbox.audit(&helper, &[]).is(&["error[missing-symbol]"]);
    sandbox.write("pkg/__init__.py", "");
    sandbox.audit(&helper, &[]).is_clean();
}

#[test]
fn a_damaged_file_stops_the_audit_only_if_its_package_needs_it() {
    let site = Site::new();
    site.extension("plot/_core", "", &[]);
    site.write("plot/__init__.py", "from . import _core");
    site.write("plot/tests/sample.so", "\x7fELF cut short");
    site.install("plot", "plot", "");
    site.audit().is(&["warning[not-checked]"]);

    site.write("plot/__init__.py", "from . import _core\nfrom .tests import sample");
    site.sandbox.cudalink(&["audit", "env"]).exits(2).logs("sample.so");
}

#[test]
fn a_library_in_a_loaders_table_cannot_be_told() {
    let site = Site::new();
    let linker = site.library("nvidia/cu13/lib/libnvJitLink.so.13", "", &[]);
    site.library("solver/lib/libsolver.so", "", &[&linker]);
    site.write("finder/__init__.py", "import ctypes\ndef load(path): ctypes.CDLL(path)");
    site.write("finder/table.py", "NAMES = ['libother.so.1']");
    site.install("finder", "finder", "");
    site.install("solver", "solver", "Requires-Dist: finder");
    site.audit().is(&["error[missing-library]"]);

    site.write("finder/table.py", "NAMES = ['libnvJitLink.so.13']");
    site.audit().is(&["warning[not-checked]"]);
}

/// auditwheel renames the builtins, so that NVRTC cannot open them. It reaches them all the same.
#[test]
fn nvrtc_needs_no_dlopen_of_builtins_that_are_linked() {
    let site = Site::new();
    let source = r#"extern int builtins __attribute__((weak)); int *p = &builtins;
        const char *name = "libnvrtc-builtins.so.12.6";"#;
    let nvrtc = site.library("libnvrtc-a1f1e7d6.so.12.6.85", source, &[]);
    let builtins = site.library("libnvrtc-builtins-a1d5fce3.so.12.6.85", "int builtins;", &[]);
    let audit = |links: &[&str]| {
        let flags = [links, &["-Wl,-rpath,$ORIGIN"]].concat();
        let app = site.sandbox.cc().program(&format!("{}/app", site.dir), MAIN, &flags);
        site.sandbox.audit(&app, &[])
    };

    audit(&[text(&nvrtc)]).is(&["error[missing-dlopen]"]);
    audit(&[text(&nvrtc), text(&builtins)]).is_clean();
}

#[test]
fn a_strangers_preload_does_not_serve_the_users_own_package() {
    let site = Site::new();
    let runtime = site.library("nvidia/cu13/lib/libcudart.so.13", "", &[]);
    site.install("nvidia-cuda-runtime", "nvidia", "");
    site.write(
        "frame/__init__.py",
        "import ctypes\nctypes.CDLL('nvidia/cu13/lib/libcudart.so.13')",
    );
    site.install("frame", "frame", "");
    site.extension("mine/_core", "", &[&runtime]);
    site.write("mine/__init__.py", "from . import _core");
    assert!(site.imports("frame, mine") && !site.imports("mine"));

    site.install("mine", "mine", "");
    site.audit().is(&["error[missing-library]"]);
    site.install("mine", "mine", "Requires-Dist: nvidia-cuda-runtime");
    site.audit().is(&["warning[not-checked]"]);
    site.write("mine-1.0.dist-info/direct_url.json", "{}");
    site.audit().is(&["error[missing-library]"]);
}
