use crate::audit::Code;
use crate::helper::text::unknown_name;

pub static MISSING_LIBRARY: Code = Code {
    number: 0,
    name: "missing-library",
    level: "error; a note for the driver",
    summary: "A needed library does not resolve.",
    explanation: "The loader searches as it would with an empty environment, and finds no file of that name. `cargo run` and `cargo test` can hide this, because they set `LD_LIBRARY_PATH`. The driver's libraries come from the machine that runs the program, so their absence is a note, which says whether the program can start without them. In a wheel, a library also counts as missing if the wheel does not require the package that has it.",
    fix: "Call `cudalink_build::setup()` from the final crate's build script; `cargo cudalink init` adds it. For a file that is already built, run `cargo cudalink fix`.",
};

pub static BAD_LIBRARY: Code = Code {
    number: 1,
    name: "bad-library",
    level: "error",
    summary: "The loader would stop at this file.",
    explanation: "A file has the right name but is no usable library: a linker script, a Git LFS pointer, an executable, or a truncated copy. The loader does not look further.",
    fix: "Replace or delete the file, or take its directory off the search path.",
};

pub static MISSING_SYMBOL: Code = Code {
    number: 2,
    name: "missing-symbol",
    level: "error",
    summary: "A library that resolves lacks a symbol.",
    explanation: "Symbols are judged as with `LD_BIND_NOW=1`. Usually the library that loads is older than the one that was linked, or the two sides disagree on the `std::string` ABI. Python's and Node's own symbols in their extensions are accepted.",
    fix: "Load the release that was linked, or a newer one. If the program that loads the library provides the symbol, pass `--allow-undefined GLOB`.",
};

pub static MISSING_VERSION: Code = Code {
    number: 3,
    name: "missing-version",
    level: "error",
    summary: "A library that resolves lacks a symbol version.",
    explanation: "The loader takes the first file of the right name and does not look for a better one, so an old copy early on the search path hides a newer one.",
    fix: "Update or remove the old copy, or build against the oldest release that must be supported.",
};

pub static MISSING_DLOPEN: Code = Code {
    number: 4,
    name: "missing-dlopen",
    level: "error; a warning for an optional part",
    summary: "A library opened at run time does not resolve from its opener.",
    explanation: "`ldd` cannot see this. The audit knows of such loads from its table of NVIDIA's libraries, from `.note.dlopen`, from `--load`, and from the features of cudarc and ort. A library inherits the program's `DT_RPATH` but never its `DT_RUNPATH`, and inherits nothing if it has a `DT_RUNPATH` of its own.",
    fix: "Name the library under `load` or `link` and call `cudalink_build::setup()`, or run `cargo cudalink fix`. If the program copes without it, allow the finding with a reason.",
};

pub static MIXED_VERSIONS: Code = Code {
    number: 5,
    name: "mixed-versions",
    level: "error; a warning for torch",
    summary: "Parts that must match do not.",
    explanation: "cuDNN's parts load whatever release they are, and the version reported is theirs. cuDNN is also built for one CUDA major, which its file names do not show. torch-sys is written for one release of torch.",
    fix: "Install one release, and remove the other from the search path. `cargo cudalink doctor` lists every installation.",
};

pub static STUB_LIBRARY: Code = Code {
    number: 6,
    name: "stub-library",
    level: "error",
    summary: "A link-time stub would load.",
    explanation: "A stub has the real library's name and functions, and every function fails. With the driver's stub, CUDA reports error 34 even on a machine with a GPU. Stubs are told by their content, wherever they were copied.",
    fix: "Delete the copy, and keep `stubs` directories out of the search path. `link = [\"cuda\"]` links against a stub without letting it load.",
};

pub static BUILD_DIR_PATH: Code = Code {
    number: 7,
    name: "build-dir-path",
    level: "error; a warning through `$ORIGIN`",
    summary: "A library resolves only inside the build directory.",
    explanation: "`cargo clean` or `cargo install` then breaks the program. In a wheel, any absolute directory on the search path belongs to the build machine.",
    fix: "Link the library where it is installed, or ship it with `cargo cudalink bundle`. For a wheel, set `rpath = \"wheel\"`.",
};

pub static UNSAFE_SEARCH_PATH: Code = Code {
    number: 8,
    name: "unsafe-search-path",
    level: "error in the artifact; a note in others' libraries",
    summary: "The working directory is searched for libraries.",
    explanation: "An empty or relative entry lets whoever controls the working directory choose the code that runs. The audit finds nothing through such an entry.",
    fix: "Start each entry with `/` or `$ORIGIN`, and remove stray colons. `cargo cudalink fix` drops such entries.",
};

pub static NOT_AS_LINKED: Code = Code {
    number: 9,
    name: "not-as-linked",
    level: "warning",
    summary: "Another file loads than the one that the build chose.",
    explanation: "The receipt that `setup()` leaves names each chosen file. Another installation wins at run time, or two crates of one program chose differently.",
    fix: "Keep the default `rpath`, or set `CUDALINK_ROOT` under `[env]` in `.cargo/config.toml` so that every crate chooses alike.",
};

pub static ENV_SHADOWING: Code = Code {
    number: 10,
    name: "env-shadowing",
    level: "warning",
    summary: "The caller's `LD_LIBRARY_PATH` would swap in another copy.",
    explanation: "The verdict ignores `LD_LIBRARY_PATH`, but the program does not when it is started from this shell. The variable outranks `DT_RUNPATH`, which many of NVIDIA's libraries use.",
    fix: "Take the directory off `LD_LIBRARY_PATH`.",
};

pub static NOT_LOADED: Code = Code {
    number: 11,
    name: "not-loaded",
    level: "error for `--expect` and `keep`; otherwise a warning",
    summary: "A library that should load is never reached.",
    explanation: "The linker drops a library whose symbols are not used. The program then runs, and falls back to the CPU in silence.",
    fix: "Set `keep = true` on the library, or stop declaring it.",
};

pub static MISSING_EXPORT: Code = Code {
    number: 12,
    name: "missing-export",
    level: "error",
    summary: "A required symbol is not exported.",
    explanation: "`--require-symbol` names a symbol that the artifact must define in its dynamic symbol table.",
    fix: "Mark the function `#[unsafe(no_mangle)] pub extern \"C\"`, and check that the feature which has it is on.",
};

pub static DUPLICATE_SYMBOL: Code = Code {
    number: 13,
    name: "duplicate-symbol",
    level: "warning",
    summary: "An export of the artifact is also defined by a library that it loads.",
    explanation: "The first definition wins for every caller, that library included. This often means that a library is linked both statically and dynamically.",
    fix: "Rename or hide the export, or link the library one way only.",
};

pub static CXX_ABI: Code = Code {
    number: 14,
    name: "cxx-abi",
    level: "error",
    summary: "C++ symbols use the wrong `std::string` ABI.",
    explanation: "`--cxx-abi` counts the distinct symbols that involve `std::string` or `std::list`, in the namespaces of `--cxx-namespace`, using the full symbol table where there is one. If the artifact has none in those namespaces, the libraries that it loads are counted. `--cxx-min-symbols` keeps the check from passing on nothing.",
    fix: "Build every part with the same `-D_GLIBCXX_USE_CXX11_ABI`.",
};

pub static GLIBC_TOO_NEW: Code = Code {
    number: 15,
    name: "glibc-too-new",
    level: "error",
    summary: "A symbol version is above the stated floor.",
    explanation: "`--glibc` names the oldest glibc to run on. The artifact and every library that does not come from the system are checked, and so are libstdc++'s versions, against the manylinux policy for that glibc.",
    fix: "Build on a system as old as the floor, such as a manylinux image.",
};

pub static NO_GPU_CODE: Code = Code {
    number: 16,
    name: "no-gpu-code",
    level: "error; a note for just-in-time compilation",
    summary: "There is no cubin or PTX for a named GPU.",
    explanation: "Each fatbin container is judged by itself, since the driver never looks in another. A cubin runs on later GPUs of its major, and PTX on all later ones. An `a` variant runs on that GPU alone, and an `f` variant within its major. For NVIDIA's own libraries, only the oldest GPU of their CUDA major counts.",
    fix: "Add the GPU to the architectures that the kernels are compiled for, or use libraries built for it.",
};

pub static DRIVER_TOO_OLD: Code = Code {
    number: 17,
    name: "driver-too-old",
    level: "error; a warning for PTX that may not be needed",
    summary: "The toolkit or the PTX needs a newer driver than stated.",
    explanation: "Each CUDA major has an oldest driver. PTX needs the driver of the very release that made it, but only on GPUs that no cubin serves.",
    fix: "Build with an older CUDA, add cubins for the GPUs in use, or update the driver.",
};

pub static NOT_PORTABLE: Code = Code {
    number: 18,
    name: "not-portable",
    level: "error",
    summary: "With `--portable`: a library loads from outside the audited directory.",
    explanation: "Only the system libraries of manylinux and the driver may come from the other machine. Everything else must be reached through `$ORIGIN`.",
    fix: "Run `cargo cudalink bundle`.",
};

pub static BUNDLED_DRIVER: Code = Code {
    number: 19,
    name: "bundled-driver",
    level: "error",
    summary: "With `--portable`: a driver library is shipped.",
    explanation: "The driver's libraries must match the kernel module of the machine that runs them. Renamed copies are told by their exports.",
    fix: "Delete the copy.",
};

pub static RENAMED_LIBRARY: Code = Code {
    number: 20,
    name: "renamed-library",
    level: "error",
    summary: "A wheel carries a renamed NVIDIA library.",
    explanation: "`auditwheel repair` copies a library under a new name and edits it. NVIDIA's licence allows only unmodified files, code that opens the library by name no longer finds it, and a second copy loads beside the first.",
    fix: "Set `rpath = \"wheel\"`, and `auditwheel = \"warn\"` under `[tool.maturin]`, and require NVIDIA's wheel.",
};

pub static SKIPPED_CONSTRUCTORS: Code = Code {
    number: 21,
    name: "skipped-constructors",
    level: "warning",
    summary: "Static constructors are linked in but never run.",
    explanation: "Some of NVIDIA's static archives list their constructors in `.ctors`. GNU ld moves those to where the loader runs them, and lld, Rust's default linker, does not. Static NVRTC then fails every compile.",
    fix: "Call `cudalink_build::setup()` in the final crate, which chooses GNU ld for such archives, or link with `-fuse-ld=bfd`.",
};

pub static UNSUPPORTED_LIBC: Code = Code {
    number: 22,
    name: "unsupported-libc",
    level: "error",
    summary: "CUDA is used from musl or from a static executable.",
    explanation: "NVIDIA's libraries, the driver among them, need glibc's dynamic loader.",
    fix: "Build for a `-linux-gnu` target, without `crt-static`.",
};

pub static NOT_CHECKED: Code = Code {
    number: 23,
    name: "not-checked",
    level: "warning; a note where nothing is at stake",
    summary: "Something could not be checked on this machine.",
    explanation: "A program for another platform needs that platform's system libraries. A static executable loads nothing. Microsoft's C++ runtime is installed apart from Windows. GPU code cannot be told from that of NVIDIA's static libraries beside it.",
    fix: "Pass `--sysroot DIR` with the root of the system that the program will run on.",
};

pub static UNUSED_ALLOW: Code = Code {
    number: 24,
    name: "unused-allow",
    level: "warning",
    summary: "An exception matches no finding.",
    explanation: "An exception that is no longer needed would hide the next real fault of its kind.",
    fix: "Remove the entry.",
};

/// Every code, by number.
pub fn all_codes() -> Vec<&'static Code> {
    vec![
        &MISSING_LIBRARY,
        &BAD_LIBRARY,
        &MISSING_SYMBOL,
        &MISSING_VERSION,
        &MISSING_DLOPEN,
        &MIXED_VERSIONS,
        &STUB_LIBRARY,
        &BUILD_DIR_PATH,
        &UNSAFE_SEARCH_PATH,
        &NOT_AS_LINKED,
        &ENV_SHADOWING,
        &NOT_LOADED,
        &MISSING_EXPORT,
        &DUPLICATE_SYMBOL,
        &CXX_ABI,
        &GLIBC_TOO_NEW,
        &NO_GPU_CODE,
        &DRIVER_TOO_OLD,
        &NOT_PORTABLE,
        &BUNDLED_DRIVER,
        &RENAMED_LIBRARY,
        &SKIPPED_CONSTRUCTORS,
        &UNSUPPORTED_LIBC,
        &NOT_CHECKED,
        &UNUSED_ALLOW,
    ]
}

pub fn parse_code(text: &str) -> Result<&'static Code, cudalink_build::Error> {
    let name = text.trim().to_lowercase().replace('_', "-");
    let codes = all_codes();
    let names: Vec<&str> = codes.iter().map(|code| code.name).collect();
    codes
        .into_iter()
        .find(|code| code.name == name)
        .ok_or_else(|| unknown_name("finding code", text, &names))
}
