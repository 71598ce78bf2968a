//! Small imitations of NVIDIA's wheels, compiled here, for tests that must not download.
//!
//! Each has the layout, file names and package metadata of the real wheel, and none of its content.

use crate::packages::cached;
use crate::{Runner, Sandbox, link_tree, text, write};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The description of one imitated wheel.
#[derive(Hash)]
pub struct StandIn {
    pub(crate) package: &'static str,
    pub(crate) version: &'static str,
    /// The directory that holds `lib` and `include`, relative to site-packages.
    dir: &'static str,
    /// File names with their C source. A name that ends in `.a` makes an archive.
    libraries: &'static [(&'static str, &'static str)],
    /// File names with their text.
    headers: &'static [(&'static str, &'static str)],
}

const RUNTIME_12: &str = "int cudaRuntimeGetVersion(int *version) { *version = 12090; return 0; }";
const RUNTIME_13: &str = "int cudaRuntimeGetVersion(int *version) { *version = 13000; return 0; }";
const DRIVER_HEADER: &str =
    "int CUDAAPI cuInit(unsigned flags);\nint CUDAAPI cuDriverGetVersion(int *version);\n";

pub const CUDART_12: StandIn = StandIn {
    package: "nvidia_cuda_runtime_cu12",
    version: "12.9.79",
    dir: "nvidia/cuda_runtime",
    libraries: &[("libcudart.so.12", RUNTIME_12), ("libcudart_static.a", RUNTIME_12)],
    headers: &[
        ("cuda.h", DRIVER_HEADER),
        ("cuda_runtime.h", ""),
        ("cuda_runtime_api.h", "#define CUDART_VERSION 12090\n"),
    ],
};

pub const CUDART_13: StandIn = StandIn {
    package: "nvidia_cuda_runtime",
    version: "13.0.96",
    dir: "nvidia/cu13",
    libraries: &[("libcudart.so.13", RUNTIME_13), ("libcudart_static.a", RUNTIME_13)],
    headers: &[
        ("cuda.h", DRIVER_HEADER),
        ("cuda_runtime.h", ""),
        ("cuda_runtime_api.h", "#define CUDART_VERSION 13000\n"),
    ],
};

pub const NVRTC_13: StandIn = StandIn {
    package: "nvidia_cuda_nvrtc",
    version: "13.0.88",
    dir: "nvidia/cu13",
    libraries: &[
        ("libnvrtc.so.13", r#"const char *builtins = "libnvrtc-builtins.so.13.0";"#),
        ("libnvrtc-builtins.so.13.0", ""),
    ],
    headers: &[("nvrtc.h", "")],
};

pub const NCCL_12: StandIn = StandIn {
    package: "nvidia_nccl_cu12",
    version: "2.20.5",
    dir: "nvidia/nccl",
    libraries: &[("libnccl.so.2", "")],
    headers: &[("nccl.h", "")],
};

impl StandIn {
    /// A site-packages directory with only this wheel. Tests must not change it.
    pub fn site(&self) -> PathBuf {
        cached(&format!("stand-in-{}", self.package), self, |site| self.install(site))
    }

    fn install(&self, site: &Path) {
        let Self { package, version, dir, .. } = self;
        let mut record = String::new();

        for (name, source) in self.libraries {
            compile(source, &site.join(dir).join("lib").join(name));
            record += &format!("{dir}/lib/{name},,\n");
        }
        for (name, content) in self.headers {
            write(&site.join(dir).join("include").join(name), content);
            record += &format!("{dir}/include/{name},,\n");
        }

        let info = site.join(format!("{package}-{version}.dist-info"));
        let name = package.replace('_', "-");
        write(&info.join("METADATA"), format!("Name: {name}\nVersion: {version}\n"));
        write(&info.join("License.txt"), "A stand-in for the licence.\n");
        write(&info.join("RECORD"), record);
    }
}

fn compile(source: &str, library: &Path) {
    let name = library.file_name().unwrap().display();
    let source_file = library.with_file_name("source.c");
    let object = library.with_file_name("source.o");
    write(&source_file, source);
    Command::new("cc").args(["-c", "-fPIC", text(&source_file), "-o", text(&object)]).run().ok();

    if library.extension().is_some_and(|extension| extension == "a") {
        Command::new("ar").arg("crs").arg(library).arg(&object).run().ok();
    } else {
        let soname = format!("-Wl,-soname,{name}");
        Command::new("cc")
            .args(["-shared", &soname, text(&object), "-o", text(library)])
            .run()
            .ok();
    }

    fs::remove_file(source_file).unwrap();
    fs::remove_file(object).unwrap();
}

impl Sandbox {
    /// A site-packages directory with these stand-ins.
    pub fn stand_in_site(&self, name: &str, wheels: &[StandIn]) -> PathBuf {
        for wheel in wheels {
            link_tree(&wheel.site(), &self.path(name));
        }
        self.path(name)
    }

    /// The same sandbox with an active venv, named `venv`, that has these stand-ins.
    pub fn with_stand_ins(&self, wheels: &[StandIn]) -> Self {
        self.stand_in_site("venv/lib/python3.11/site-packages", wheels);
        self.with_venv(&[])
    }

    /// The same sandbox with a `uv` that prints its flags and installs these stand-ins.
    pub fn with_stand_in_uv(&self, wheels: &[StandIn]) -> Self {
        self.with_uv_that_copies(&self.stand_in_site("index", wheels), "")
    }

    /// The same sandbox with a `uv` that answers every request with the wheels in `site`. After it
    /// has copied them, it runs the shell command `finally`.
    pub fn with_uv_that_copies(&self, site: &Path, finally: &str) -> Self {
        let script = [
            r#"[ "$1" = --version ] && echo uv 1.0 && exit"#,
            &format!(r#"[ "$2" = compile ] && echo "{}" && exit"#, pylock_of(site)),
            r#"for word; do case $word in */*) ;; *) flags="$flags $word" ;; esac; done"#,
            r#"echo "uv$flags""#,
            r#"while [ "$1" != --target ]; do shift; done"#,
            &format!(r#"cp -r '{}/.' "$2""#, text(site)),
            finally,
        ];
        self.script("bin/uv", &script.join("\n"));
        self.with_on_path(&self.path("bin"))
    }
}

/// What `uv pip compile` would print for the wheels in a site-packages directory.
pub fn pylock_of(site: &Path) -> String {
    let mut pylock = "requires-python = '>=3.11'\n".to_owned();
    for entry in site.read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(wheel) = name.strip_suffix(".dist-info") else { continue };
        let (package, version) = wheel.split_once('-').unwrap();
        let (url, hash) = (format!("{wheel}-py3-none-any.whl"), "0".repeat(64));
        pylock += &format!(
            "[[packages]]\nname = '{package}'\nversion = '{version}'\n\
             wheels = [{{ url = '{url}', size = 1000, hashes.sha256 = '{hash}' }}]\n"
        );
    }
    pylock
}
