//! The one table of findings. It feeds the output, `explain`, SARIF and `docs/findings.md`.

use crate::helper::text::unknown_name;

#[derive(Debug)]
pub struct Rule {
    pub code: Code,
    pub name: &'static str,
    /// Its level, in words.
    pub level: &'static str,
    pub summary: &'static str,
    pub explanation: &'static str,
    pub fix: &'static str,
}

macro_rules! rules {
    ($($code:ident $name:literal $level:literal $summary:literal $explanation:literal $fix:literal)*) => {
        /// What kind of fault a finding is. Later releases may add codes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Code { $($code),* }

        pub static RULES: &[Rule] = &[
            $(Rule { code: Code::$code, name: $name, level: $level, summary: $summary, explanation: $explanation, fix: $fix }),*
        ];
    };
}

rules! {
    MissingLibrary "missing-library" "error; a note for the driver"
    "A needed library does not resolve."
    "The loader searches as it would with an empty environment, and finds no file of that name. `cargo run` and `cargo test` can hide this, because they set `LD_LIBRARY_PATH`. The driver's libraries come from the machine that runs the program, so their absence is a note, which says whether the program can start without them. In a wheel, a library also counts as missing if the wheel does not require the package that has it."
    "Call `cudalink_build::setup()` from the final crate's build script; `cargo cudalink init` adds it. For a file that is already built, run `cargo cudalink fix`."

    BadLibrary "bad-library" "error"
    "The loader would stop at this file."
    "A file has the right name but is no usable library: a linker script, a Git LFS pointer, an executable, or a truncated copy. The loader does not look further."
    "Replace or delete the file, or take its directory off the search path."

    MissingSymbol "missing-symbol" "error"
    "A library that resolves lacks a symbol."
    "Symbols are judged as with `LD_BIND_NOW=1`. Usually the library that loads is older than the one that was linked, or the two sides disagree on the `std::string` ABI. Python's and Node's own symbols in their extensions are accepted."
    "Load the release that was linked, or a newer one. If the program that loads the library provides the symbol, pass `--allow-undefined GLOB`."

    MissingVersion "missing-version" "error"
    "A library that resolves lacks a symbol version."
    "The loader takes the first file of the right name and does not look for a better one, so an old copy early on the search path hides a newer one."
    "Update or remove the old copy, or build against the oldest release that must be supported."

    MissingDlopen "missing-dlopen" "error; a warning for an optional part"
    "A library opened at run time does not resolve from its opener."
    "`ldd` cannot see this. The audit knows of such loads from its table of NVIDIA's libraries, from `.note.dlopen`, from `--load`, and from the features of cudarc and ort. A library inherits the program's `DT_RPATH` but never its `DT_RUNPATH`, and inherits nothing if it has a `DT_RUNPATH` of its own."
    "Name the library under `load` or `link` and call `cudalink_build::setup()`, or run `cargo cudalink fix`. If the program copes without it, allow the finding with a reason."

    MixedVersions "mixed-versions" "error; a warning for torch"
    "Parts that must match do not."
    "cuDNN's parts load whatever release they are, and the version reported is theirs. cuDNN is also built for one CUDA major, which its file names do not show. torch-sys is written for one release of torch."
    "Install one release, and remove the other from the search path. `cargo cudalink doctor` lists every installation."

    StubLibrary "stub-library" "error"
    "A link-time stub would load."
    "A stub has the real library's name and functions, and every function fails. With the driver's stub, CUDA reports error 34 even on a machine with a GPU. Stubs are told by their content, wherever they were copied."
    "Delete the copy, and keep `stubs` directories out of the search path. `link = [\"cuda\"]` links against a stub without letting it load."

    BuildDirPath "build-dir-path" "error; a warning through `$ORIGIN`"
    "A library resolves only inside the build directory."
    "`cargo clean` or `cargo install` then breaks the program. In a wheel, any absolute directory on the search path belongs to the build machine."
    "Link the library where it is installed, or ship it with `cargo cudalink bundle`. For a wheel, set `rpath = \"wheel\"`."

    UnsafeSearchPath "unsafe-search-path" "error in the artifact; a note in others' libraries"
    "The working directory is searched for libraries."
    "An empty or relative entry lets whoever controls the working directory choose the code that runs. The audit finds nothing through such an entry."
    "Start each entry with `/` or `$ORIGIN`, and remove stray colons. `cargo cudalink fix` drops such entries."

    NotAsLinked "not-as-linked" "warning"
    "Another file loads than the one that the build chose."
    "The receipt that `setup()` leaves names each chosen file. Another installation wins at run time, or two crates of one program chose differently."
    "Keep the default `rpath`, or set `CUDALINK_ROOT` under `[env]` in `.cargo/config.toml` so that every crate chooses alike."

    EnvShadowing "env-shadowing" "warning"
    "The caller's `LD_LIBRARY_PATH` would swap in another copy."
    "The verdict ignores `LD_LIBRARY_PATH`, but the program does not when it is started from this shell. The variable outranks `DT_RUNPATH`, which many of NVIDIA's libraries use."
    "Take the directory off `LD_LIBRARY_PATH`."

    NotLoaded "not-loaded" "error for `--expect` and `keep`; otherwise a warning"
    "A library that should load is never reached."
    "The linker drops a library whose symbols are not used. The program then runs, and falls back to the CPU in silence."
    "Set `keep = true` on the library, or stop declaring it."

    MissingExport "missing-export" "error"
    "A required symbol is not exported."
    "`--require-symbol` names a symbol that the artifact must define in its dynamic symbol table."
    "Mark the function `#[unsafe(no_mangle)] pub extern \"C\"`, and check that the feature which has it is on."

    DuplicateSymbol "duplicate-symbol" "warning"
    "An export of the artifact is also defined by a library that it loads."
    "The first definition wins for every caller, that library included. This often means that a library is linked both statically and dynamically."
    "Rename or hide the export, or link the library one way only."

    CxxAbi "cxx-abi" "error"
    "C++ symbols use the wrong `std::string` ABI."
    "`--cxx-abi` counts the distinct symbols that involve `std::string` or `std::list`, in the namespaces of `--cxx-namespace`, using the full symbol table where there is one. If the artifact has none in those namespaces, the libraries that it loads are counted. `--cxx-min-symbols` keeps the check from passing on nothing."
    "Build every part with the same `-D_GLIBCXX_USE_CXX11_ABI`."

    GlibcTooNew "glibc-too-new" "error"
    "A symbol version is above the stated floor."
    "`--glibc` names the oldest glibc to run on. The artifact and every library that does not come from the system are checked, and so are libstdc++'s versions, against the manylinux policy for that glibc."
    "Build on a system as old as the floor, such as a manylinux image."

    NoGpuCode "no-gpu-code" "error; a note for just-in-time compilation"
    "There is no cubin or PTX for a named GPU."
    "Each fatbin container is judged by itself, since the driver never looks in another. A cubin runs on later GPUs of its major, and PTX on all later ones. An `a` variant runs on that GPU alone, and an `f` variant within its major. For NVIDIA's own libraries, only the oldest GPU of their CUDA major counts."
    "Add the GPU to the architectures that the kernels are compiled for, or use libraries built for it."

    DriverTooOld "driver-too-old" "error; a warning for PTX that may not be needed"
    "The toolkit or the PTX needs a newer driver than stated."
    "Each CUDA major has an oldest driver. PTX needs the driver of the very release that made it, but only on GPUs that no cubin serves."
    "Build with an older CUDA, add cubins for the GPUs in use, or update the driver."

    NotPortable "not-portable" "error"
    "With `--portable`: a library loads from outside the audited directory."
    "Only the system libraries of manylinux and the driver may come from the other machine. Everything else must be reached through `$ORIGIN`."
    "Run `cargo cudalink bundle`."

    BundledDriver "bundled-driver" "error"
    "With `--portable`: a driver library is shipped."
    "The driver's libraries must match the kernel module of the machine that runs them. Renamed copies are told by their exports."
    "Delete the copy."

    RenamedLibrary "renamed-library" "error"
    "A wheel carries a renamed NVIDIA library."
    "`auditwheel repair` copies a library under a new name and edits it. NVIDIA's licence allows only unmodified files, code that opens the library by name no longer finds it, and a second copy loads beside the first."
    "Set `rpath = \"wheel\"`, and `auditwheel = \"warn\"` under `[tool.maturin]`, and require NVIDIA's wheel."

    SkippedConstructors "skipped-constructors" "warning"
    "Static constructors are linked in but never run."
    "Some of NVIDIA's static archives list their constructors in `.ctors`. GNU ld moves those to where the loader runs them, and lld, Rust's default linker, does not. Static NVRTC then fails every compile."
    "Call `cudalink_build::setup()` in the final crate, which chooses GNU ld for such archives, or link with `-fuse-ld=bfd`."

    UnsupportedLibc "unsupported-libc" "error"
    "CUDA is used from musl or from a static executable."
    "NVIDIA's libraries, the driver among them, need glibc's dynamic loader."
    "Build for a `-linux-gnu` target, without `crt-static`."

    NotChecked "not-checked" "warning; a note where nothing is at stake"
    "Something could not be checked on this machine."
    "A program for another platform needs that platform's system libraries. A static executable loads nothing. Microsoft's C++ runtime is installed apart from Windows. GPU code cannot be told from that of NVIDIA's static libraries beside it."
    "Pass `--sysroot DIR` with the root of the system that the program will run on."

    UnusedAllow "unused-allow" "warning"
    "An exception matches no finding."
    "An exception that is no longer needed would hide the next real fault of its kind."
    "Remove the entry."
}

impl Code {
    pub fn rule(self) -> &'static Rule {
        &RULES[self as usize]
    }

    pub fn parse(text: &str) -> Result<Self, cudalink_build::Error> {
        let name = text.trim().to_lowercase().replace('_', "-");
        let known = RULES.iter().find(|rule| rule.name == name).map(|rule| rule.code);
        known.ok_or_else(|| {
            unknown_name(
                "finding code",
                text,
                &RULES.iter().map(|rule| rule.name).collect::<Vec<_>>(),
            )
        })
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.rule().name)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_uses_the_names_of_the_table() {
        for rule in super::RULES {
            assert_eq!(serde_json::to_value(rule.code).unwrap(), rule.name);
        }
    }
}
