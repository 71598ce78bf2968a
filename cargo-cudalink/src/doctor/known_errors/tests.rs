//! Messages as they appear in public reports, each with the row that must answer it.

use super::*;

fn headings(output: &str) -> Vec<&'static str> {
    answers_for(output).iter().map(|answer| answer.error.message).collect()
}

#[test]
fn each_row_answers_its_own_message() {
    for error in SECTIONS.iter().flat_map(|section| section.errors) {
        assert_eq!(headings(error.message), [error.message]);
        assert!(!error.all_cures().is_empty(), "{}", error.message);
    }
}

#[test]
fn real_messages_get_their_row() {
    for (output, row) in [
        (
            "./app: error while loading shared libraries: libcublas.so.12: cannot open shared object file: No such file or directory",
            "libcudnn.so.9",
        ),
        (
            "Failed to load library libonnxruntime_providers_cuda.so with error: libcublasLt.so.11: cannot open shared object file",
            "libcudnn.so.9",
        ),
        (
            "Could not load library libcudnn_cnn_infer.so.8. Error: libcuda.so: cannot open shared object file",
            "libcuda.so:",
        ),
        (
            "Unable to dynamically load the \"cuda\" shared library - searched for library names: [\"libcuda.so\", \"libcuda64.so\"]",
            "libcuda.so.1",
        ),
        (
            "Unable to dynamically load the \\\"nvrtc\\\" shared library - searched for library names: [\"nvrtc\"]",
            "libcudnn.so.9",
        ),
        ("libssl.so.1.1: cannot open shared object file", "libggml.so"),
        (
            "The code execution cannot proceed because cudart64_12.dll was not found.",
            "libcudnn.so.9",
        ),
        ("The code execution cannot proceed because nvcuda.dll was not found.", "libcuda.so.1"),
        (
            "FAIL : LoadLibrary failed with error 126 \"\" when trying to load \"onnxruntime_providers_cuda.dll\"",
            "STATUS_DLL",
        ),
        (
            "process didn't exit successfully: `app.exe` (exit code: 0xc0000139, STATUS_ENTRYPOINT_NOT_FOUND)",
            "undefined symbol: __nvJit",
        ),
        (
            "libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12",
            "undefined symbol: __nvJit",
        ),
        (
            "Expected symbol in library: DlSym { desc: \"/usr/lib/libcuda.so: undefined symbol: cuCtxGetDevice_v2\" }",
            "undefined symbol: cuCtx",
        ),
        ("  = note: rust-lld: error: undefined symbol: cudaMalloc", "unable to find library"),
        ("/usr/bin/ld: cannot find -lcuda: No such file or directory", "unable to find library"),
        (
            "a.cu:1:10: fatal error: cuda_runtime.h: No such file or directory",
            "unable to find library",
        ),
        ("Unable to locate cuDNN. Set CUDNN_HOME.", "unable to find library"),
        (
            "/lib/x86_64-linux-gnu/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by ./app)",
            "version `GLIBC",
        ),
        (
            "DriverError(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, \"the provided PTX was compiled with an unsupported toolchain.\")",
            "the provided PTX",
        ),
        ("Unable to find cuda lib under the names [\"cuda\", \"nvcuda\"].", "libcuda.so.1"),
        ("error LNK2019: unresolved external symbol cuGetErrorString", "unable to find library"),
        ("error[E0433]: failed to resolve: could not find `nvrtc` in `cudarc`", "could not find"),
        (
            "Runtime compute cap 75 is not compatible with compile time compute cap 80",
            "no kernel image",
        ),
        ("src/compatibility.cuh(11): error: identifier \"__hmax\" is undefined", "nvcc error"),
        (
            "a.cu(1): error: identifier \"_Float32\" is undefined\nnvcc error while compiling",
            "unsupported GNU",
        ),
        (
            "DriverError(CUDA_ERROR_NOT_SUPPORTED, \"operation not supported\")",
            "CUBLAS_STATUS_NOT_SUPPORTED",
        ),
        (
            "Expected symbol in library: DlSym { desc: \"libnvrtc.so: undefined symbol: nvrtcGetNVVM\" }",
            "Expected symbol",
        ),
        (
            "ld: libcudart.so.11.0: undefined reference to `dlsym@GLIBC_2.2.5'",
            "undefined reference to `dlsym",
        ),
        ("Error: Could not load library libcudnn_cnn_infer.so.8", "libcudnn.so.9"),
        ("-- Could not find nvcc, please set CUDAToolkit_ROOT.", "`nvcc --version`"),
        ("\tlibcuda.so.1 => /lib/libcuda.so.1\n\tlibcufft.so.11 => not found", "libcudnn.so.9"),
        ("cudaErrorInsufficientDriver", "CUDA driver version"),
        ("CUDA failure 35 ; GPU=0", "CUDA driver version"),
        (
            "Error 804: forward compatibility was attempted on non supported HW",
            "system has unsupported",
        ),
        ("(signal: 4, SIGILL: illegal instruction)", "Illegal instruction"),
        ("CUDA error: an illegal instruction was encountered", "an illegal memory"),
        (
            "mathcalls.h(79): error: exception specification is incompatible with that of previous function \"cospi\"",
            "unsupported GNU",
        ),
        ("\u{1b}[31mlibcudart.so.12: cannot open sha\r\nred object file\u{1b}[0m", "libcudnn.so.9"),
    ] {
        let found = headings(output);
        assert!(matches!(found[..], [only] if only.starts_with(row)), "{output}: {found:?}");
    }
}

#[test]
fn other_errors_get_no_answer() {
    for output in [
        "",
        "error[E0425]: cannot find value `x` in this scope",
        "/usr/bin/ld: cannot find -lssl",
        "rust-lld: error: undefined symbol: curl_easy_init",
        "fatal error: curl/curl.h: No such file or directory",
        "HTTP error 100",
        "GET /index.so.html: 404 not found",
        "error[E0432]: unresolved import: could not find `cudnn` in the crate root",
        "custom error: the build has failed",
        "Segmentation fault (core dumped)",
    ] {
        assert_eq!(headings(output), [""; 0], "{output}");
    }
}

#[test]
fn a_missing_library_gets_the_command_that_installs_it() {
    let command = |file: &str| {
        answers_for(&format!("{file}: cannot open shared object file")).remove(0).install_command
    };

    assert_eq!(command("libcublas.so.12").unwrap(), "cargo cudalink install cublas --cuda 12");
    assert_eq!(command("libcudnn_ops.so.9").unwrap(), "cargo cudalink install cudnn");
    assert_eq!(command("libcuda.so.1"), None);

    // CUDA 11 and 12 share the first name, and CUDA 11 to 13 the second.
    assert_eq!(command("libcusolver.so.11").unwrap(), "cargo cudalink install cusolver --cuda 12");
    assert_eq!(command("libcurand.so.10").unwrap(), "cargo cudalink install curand");

    // The newest release lacks these.
    assert_eq!(command("libcudnn_ops_infer.so.8").unwrap(), "cargo cudalink install 'cudnn 8'");
    assert_eq!(
        command("libnvToolsExt.so.1").unwrap(),
        "cargo cudalink install nvToolsExt --cuda 12.8"
    );
    for too_old in ["libcudart.so.10.2", "libcusolver.so.10", "libcudnn.so.7"] {
        assert_eq!(command(too_old), None, "{too_old}");
    }
}

#[test]
fn distant_errors_on_one_line_are_told_apart() {
    let between = "Compiling é ".repeat(500);
    let output = format!("libfoo.so: cannot open shared object {between} cannot find -lcudart");
    assert_eq!(
        headings(&output),
        ["libggml.so: cannot open shared object file", "unable to find library -lcudart"]
    );
}

#[test]
fn a_hint_never_advises_the_build_that_has_just_failed() {
    assert!(hints_for_failed_build("cannot find -lcudart\n`nvcc --version` failed").is_empty());

    let hints = hints_for_failed_build("#error -- unsupported GNU version!");
    assert!(
        matches!(&hints[..], [only] if only.contains("--upgrade") && !only.contains("Build with"))
    );
}
