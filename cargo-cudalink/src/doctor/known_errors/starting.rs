//! The errors of the loaders of Linux and Windows.

use super::row::{About, KnownError, ROW};

/// How loaders, and the crates that call them, say that a library is not found. The last three are
/// from cudarc. Its exact text must not be in this program, or the audit would take the
/// program for a user of cudarc.
const NOT_FOUND: &[&str] = &[
    "cannot open shared object",
    "error loading shared library",
    "=> not found",
    "cannot proceed because * was not found",
    "is missing from your computer",
    "dll which is missing",
    "could not load library",
    "dll (which is needed by * not found",
    "unable to find * lib under the names",
    "dynamically load the * shared library",
    "searched for library names",
];

const UNDEFINED_SYMBOL: &[&str] = &["undefined symbol"];

pub const ERRORS: &[KnownError] = &[
    KnownError {
        message: "libcuda.so: cannot open shared object file",
        signs: &["libcuda.so: cannot open", "libnvidia-ml.so: cannot open"],
        cause: "Something asks for the driver without the `.1`. WSL and containers often lack that name.",
        cures: &[
            "Add it: `sudo ln -s DIR/libcuda.so.1 /usr/lib/libcuda.so`, and likewise for `libnvidia-ml.so`. `cargo cudalink doctor` shows the driver's DIR.",
        ],
        ..ROW
    },
    KnownError {
        message: "libcuda.so.1: cannot open shared object file",
        signs: NOT_FOUND,
        about: About::Driver,
        cause: "This library is part of NVIDIA's driver, which cannot be shipped with a program.",
        cures: &[
            "Install the driver, or start the container with `--gpus all`. For WSL, install it in Windows.",
            "If `nvidia-smi` works, `cargo cudalink doctor` shows where the driver is. Add that directory to `/etc/ld.so.conf`, and run `sudo ldconfig`.",
            "For a program that must also start without a GPU, build with `cargo cudalink build`.",
        ],
        ..ROW
    },
    KnownError {
        message: "libcudnn.so.9: cannot open shared object file",
        signs: NOT_FOUND,
        about: About::Cuda,
        cause: "The program does not know where this library is.",
        is_cured_by_build: true,
        cures: &[
            "In your own crate, run `cargo cudalink init` and `cargo cudalink install` once. Check that the library is listed under `[package.metadata.cudalink]` in `Cargo.toml`.",
            "If you have only the built file, run `cargo cudalink fix FILE`.",
            "For another machine, ship the output of `cargo cudalink bundle`.",
        ],
        ..ROW
    },
    KnownError {
        message: "STATUS_DLL_NOT_FOUND (0xc0000135)",
        signs: &[
            "status dll not found",
            "0xc0000135",
            "1073741515",
            "3221225781",
            "loadlibrary * error 126",
            "dll. error code 126",
            "os error 126",
            "winerror 126",
            "the specified module could not be found",
            "could not locate zlibwapi",
        ],
        cause: "Windows cannot find a DLL, or one that this DLL needs.",
        cures: &[
            "`cargo cudalink audit FILE` names it. If it is CUDA's, `cargo cudalink fix FILE` copies it beside the program.",
        ],
        ..ROW
    },
    KnownError {
        message: "libggml.so: cannot open shared object file",
        signs: NOT_FOUND,
        cause: "The program cannot find a library that is not part of CUDA.",
        cures: &[
            "If a dependency built it, run `cargo cudalink fix FILE`, and ship the output of `cargo cudalink bundle`.",
            "Otherwise install the system's package that has it.",
        ],
        ..ROW
    },
    KnownError {
        message: "undefined symbol: cuCtxCreate_v4",
        signs: UNDEFINED_SYMBOL,
        about: About::Driver,
        cause: "The program calls a function that this driver is too old to have.",
        cures: &[
            "Update the driver, or build for the one that `nvidia-smi` shows, as in `cargo cudalink build --driver 550`.",
            "Update cudarc to 0.19.5 or later. Earlier releases demand functions that they never call.",
        ],
        ..ROW
    },
    KnownError {
        message: "undefined symbol: Provider_GetHost",
        signs: &["undefined symbol: provider_gethost"],
        cause: "ONNX Runtime's CUDA provider was loaded directly. Only ONNX Runtime itself can load it.",
        cures: &["Do not link or preload the provider. Keep it beside `libonnxruntime.so`."],
        ..ROW
    },
    KnownError {
        message: "Expected symbol in library: GetProcAddress",
        signs: &["expected symbol in", "missing symbol cu", "missing symbol nv"],
        cause: "cudarc was built for another CUDA release than the driver or library that it has opened.",
        cures: &[
            "Give cudarc the feature for the installed release, such as `cuda-12040` for 12.4, or run `cargo update cudarc`.",
        ],
        ..ROW
    },
    KnownError {
        message: "undefined symbol: _ZN3c106detail14torchCheckFail...",
        signs: &[
            "undefined symbol: _zn3c10",
            "undefined symbol: _zn2at",
            "undefined symbol: _zn5torch",
        ],
        cause: "The program was built against another release of PyTorch than the one that loads.",
        is_cured_by_build: true,
        cures: &["Unset `LIBTORCH` and `LD_LIBRARY_PATH` first, if they name another PyTorch."],
        ..ROW
    },
    KnownError {
        message: "version `GLIBC_2.34' not found",
        signs: &[
            "glibc_2 * not found",
            "glibcxx_3 * not found",
            "cxxabi_1 * not found",
            "glibc_abi * not found",
        ],
        cause: "The program was built on a newer system than it runs on.",
        cures: &[
            "Run `ldd --version` on the old system. If that shows 2.28, for example, build with `cargo cudalink build --glibc 2.28`.",
        ],
        ..ROW
    },
    KnownError {
        message: "undefined symbol: __nvJitLinkAddData_12_1",
        signs: &[
            "symbol lookup error",
            "undefined symbol: * version lib",
            "undefined symbol: __nv",
            "undefined symbol: cuda",
            "undefined symbol: cublas",
            "undefined symbol: cudnn",
            "undefined symbol: cusparse",
            "undefined symbol: nccl",
            "undefined symbol: nv",
            "not defined in file * with link time reference",
            "version lib * not found (required by",
            "cudnn status sublibrary version mismatch",
            "cudnn status version mismatch",
            "cudnn version incompatibility",
            "loaded runtime cudnn library",
            "status entrypoint not found",
            "0xc0000139",
            "procedure entry point * could not be located",
            "the specified procedure could not be found",
            "loadlibrary * error 127",
        ],
        cause: "Libraries of two releases are mixed, so one is too old for another.",
        cures: &[
            "Unset `LD_LIBRARY_PATH`, which is the usual source of the old one. On Windows, look in `PATH`.",
            "`cargo cudalink audit FILE` says which file is too old.",
        ],
        ..ROW
    },
    KnownError {
        message: "Illegal instruction (core dumped)",
        signs: &[
            "illegal instruction",
            "sigill",
            "0xc000001d",
            "illegal hardware instruction",
            "trap invalid opcode",
            "status=4/ill",
            "exited with code 132",
            "exit code 132",
        ],
        cause: "The program was compiled for a newer processor. ggml does that by default.",
        cures: &[
            "Build with `cargo cudalink build`, and without `target-cpu=native`. The result needs AVX2.",
            "For a processor without AVX2, also set `RUSTFLAGS=\"-C target-cpu=x86-64\"`.",
        ],
        ..ROW
    },
    KnownError {
        message: "cannot enable executable stack as shared object requires",
        signs: &["cannot enable executable stack"],
        cause: "From 2.41 on, glibc refuses to open a library that asks for an executable stack.",
        cures: &["Update that library, or run `patchelf --clear-execstack LIBRARY`."],
        ..ROW
    },
    KnownError {
        message: "cannot allocate memory in static TLS block",
        signs: &["in static tls block"],
        cause: "The library has thread-local data that only fits if it loads with the program.",
        cures: &["Link it into the program, or name it in `LD_PRELOAD`."],
        ..ROW
    },
    KnownError {
        message: "invalid ELF header",
        signs: &[
            "invalid elf header",
            "file too short",
            "wrong elf class",
            "elf load command",
            "is not a valid win32 application",
            "0xc000007b",
        ],
        cause: "A file with the library's name is damaged, or is for another processor.",
        cures: &["Replace it. `cargo cudalink audit FILE` says what is wrong with it."],
        ..ROW
    },
    KnownError {
        message: "Dynamic loading not supported",
        signs: &["dynamic loading not supported", "error relocating * symbol not found"],
        cause: "The program or the system uses musl, as Alpine does. NVIDIA's libraries need glibc.",
        cures: &["Build for a `-linux-gnu` target, and run on a system such as Debian."],
        ..ROW
    },
];
