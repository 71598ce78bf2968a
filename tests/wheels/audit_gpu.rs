//! `--gpu` and `--driver`, on what the real nvcc makes.

use crate::prelude::*;

#[test]
fn the_empty_module_that_nvcc_links_in_does_not_count() {
    let sandbox = Sandbox::new();
    let toolkit = sandbox.site("site", &NVCC_13).join("nvidia/cu13");
    sandbox.write("k.cu", "__global__ void k() {} int main() { k<<<1, 1>>>(); }");
    let nvcc = |flags: &str| {
        let mut nvcc = sandbox.command(toolkit.join("bin/nvcc"));
        nvcc.args(flags.split_whitespace()).arg("-L").arg(toolkit.join("lib")).run().ok();
    };
    nvcc("-c k.cu -arch=sm_80");

    for flags in ["", "-Xfatbin -compress-all", "-Xfatbin -compress-all --compress-mode=speed"] {
        nvcc(&format!("k.o -o app {flags}"));
        sandbox.audit(&sandbox.path("app"), &["--gpu=sm_90"]).is_clean();
        sandbox.audit(&sandbox.path("app"), &["--gpu=sm_75"]).is(&["error[no-gpu-code]"]);
    }

    let shown = sandbox.cudalink(&["show", "app", "--message-format=json"]).ok().json();
    let app = &shown["artifacts"][0];
    assert_eq!((&app["cuda"], &app["driver"]), (&"13.0".into(), &580.into()));
    assert_eq!(app["gpus"], serde_json::json!(["sm_80"]));
    assert_eq!(app["ptx"], app["gpus"]);
}

#[test]
fn gpu_code_and_drivers() {
    let sandbox = Sandbox::new();
    let toolkit = sandbox.site("site", &NVCC_13).join("nvidia/cu13");
    let nvcc = |name: &str, flags: &str| {
        let source = sandbox.write(
            &format!("{name}.cu"),
            format!("__global__ void {}() {{}}", name.replace('.', "_")),
        );
        sandbox
            .command(toolkit.join("bin/nvcc"))
            .arg(source)
            .args(flags.split(' '))
            .args(["-o", name])
            .run()
            .ok();
        name.to_owned()
    };
    let link = |objects: &[&String]| {
        let runtime =
            [text(&toolkit.join("lib/libcudart.so.13")).to_owned(), rpath(toolkit.join("lib"))];
        sandbox.compiler("c++").program(
            "app",
            MAIN,
            &objects.iter().copied().chain(&runtime).map(String::as_str).collect::<Vec<_>>(),
        )
    };
    let covers = |file: &Path, gpu: &str| sandbox.audit(file, &["--gpu", gpu]).passed();
    let (cubin, ptx) = (
        nvcc("cubin.o", "-c -gencode arch=compute_80,code=sm_80"),
        nvcc("ptx.o", "-c -gencode arch=compute_80,code=compute_80"),
    );

    let app = link(&[&cubin]);
    sandbox.audit(&app, &["--gpu", "sm_86", "--driver", "580"]).is_clean();
    sandbox.audit(&app, &["--gpu", "sm_90"]).is(&["error[no-gpu-code]"]);
    sandbox
        .audit(&app, &["--driver", "550"])
        .is(&["error[driver-too-old]"])
        .has("error[driver-too-old]", "libcudart.so.13");
    sandbox.audit(&link(&[&ptx]), &["--gpu", "sm_120"]).is_clean().has("note[no-gpu-code]", "JIT");
    sandbox
        .audit(&link(&[&ptx, &cubin]), &["--gpu", "sm_120"])
        .has("error[no-gpu-code]", "in 1 of its 2 modules");

    // As `include_bytes!` would leave them.
    let embed = |file: String| {
        let source =
            format!(r#"__asm__(".section .rodata\n.byte 1\n.incbin \"{file}\"\n.text"); {MAIN}"#);
        sandbox.cc().program("embedded", &source, &[])
    };
    for (file, flags, yes, no) in [
        (
            "a.fatbin",
            "-fatbin -gencode arch=compute_90a,code=[sm_90a,compute_90a]",
            "sm_90",
            "sm_100",
        ),
        (
            "f.fatbin",
            "-fatbin -gencode arch=compute_100f,code=[sm_100f,compute_100f]",
            "sm_103",
            "sm_120",
        ),
        ("text.ptx", "-ptx -arch=compute_89", "sm_120", "sm_86"),
        ("bare.cubin", "-cubin -arch=sm_86", "sm_89", "sm_90"),
    ] {
        let app = embed(nvcc(file, flags));
        assert!(covers(&app, yes) && !covers(&app, no), "{file}");
    }
    let app = embed("text.ptx".to_owned());
    sandbox
        .audit(&app, &["--driver", "550"])
        .is(&["error[driver-too-old]"])
        .has("error[driver-too-old]", "PTX 9.0");
    sandbox.audit(&app, &["--driver", "580.65.06"]).is_clean();

    let app = embed("bare.cubin".to_owned());
    sandbox.audit(&app, &["--driver", "550"]).has("error[driver-too-old]", "is from CUDA 13");
    sandbox.audit(&app, &["--driver", "580"]).is_clean();

    // As `xxd -i` leaves them.
    let source = format!(r#"__asm__(".data\n.incbin \"a.fatbin\"\n.text"); {MAIN}"#);
    let app = sandbox.cc().program("writable", &source, &[]);
    assert!(covers(&app, "sm_90") && !covers(&app, "sm_80"));
}

#[test]
fn a_vendors_library_has_modules_for_single_gpus() {
    let sandbox = Sandbox::new();
    let toolkit = sandbox.site("site", &NVCC_13).join("nvidia/cu13");
    let common = "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90";
    let own = kernel_library(
        &sandbox,
        &toolkit,
        "libown.so",
        &[common, "-gencode=arch=compute_100a,code=sm_100a"],
    );
    let covers = |file: &Path, gpu: &str| sandbox.audit(file, &["--gpu", gpu]).passed();

    let installed = sandbox.path("site/pkg/libown.so");
    copy_tree(&own, &installed);
    sandbox.write("site/pkg-1.0.dist-info/RECORD", "pkg/libown.so,,\n");
    assert!(covers(&installed, "sm_80") && !covers(&own, "sm_80"));
    assert!(!covers(&installed, "sm_75") && !covers(&installed, "sm_100"));

    // A package that was installed from a path is the user's own.
    sandbox.write("site/pkg-1.0.dist-info/direct_url.json", "{}");
    assert!(!covers(&installed, "sm_80"));
}

#[test]
fn an_older_cudarc_needs_every_function_of_its_cuda_release() {
    let sandbox = Sandbox::new();
    let call = "cudarc::driver::result::init().unwrap()";

    let eager = with_cudarc(&sandbox, "=0.16.6", "driver", call);
    eager.audit(&["--driver=550"]).is_clean();
    eager.audit(&["--driver=535"]).has("error[driver-too-old]", "cudarc looks up");
    sandbox.audit(&eager.binary(), &["--driver=535"]).is(&["error[driver-too-old]"]);

    with_cudarc(&sandbox, "0.19.5", "driver", call).audit(&["--driver=535"]).is_clean();
}

#[test]
fn all_major_stands_for_the_gpus_of_the_release_that_compiled_the_file() {
    let sandbox = Sandbox::new();
    let toolkit = sandbox.site("site", &NVCC_13).join("nvidia/cu13");
    let audit = |flags| {
        let library = kernel_library(&sandbox, &toolkit, "libk.so", &[flags]);
        sandbox.audit(&library, &["--gpu", "all-major"])
    };

    audit("-arch=all-major").is_clean();
    audit("-gencode=arch=compute_80,code=sm_80").has("error[no-gpu-code]", "sm_90");
}

#[test]
fn nvrtc_writes_ptx_that_an_older_driver_of_its_major_refuses() {
    let sandbox = Sandbox::new();
    let lib = sandbox.site("site", &[NVRTC_12]).join("nvidia/cuda_nvrtc/lib");
    let source = "int nvrtcVersion(); int main(void) { return nvrtcVersion(); }";
    let nvrtc = lib.join("libnvrtc.so.12");
    let app = sandbox.cc().program("app", source, &[text(&nvrtc), &rpath(&lib)]);

    sandbox.audit(&app, &["--driver=575"]).is_clean();
    sandbox
        .audit(&app, &["--driver=550"])
        .is(&["warning[driver-too-old]"])
        .has("warning[driver-too-old]", "CUDA 12.4 or older");
}

#[test]
fn all_stands_for_the_gpus_that_nvcc_lists() {
    let sandbox = Sandbox::new();
    let toolkit = sandbox.site("site", &NVCC_13).join("nvidia/cu13");
    let library = kernel_library(&sandbox, &toolkit, "libk.so", &["-arch=all"]);
    let listed = sandbox.command(toolkit.join("bin/nvcc")).arg("--list-gpu-code").run().ok();

    sandbox.audit(&library, &["--gpu", listed.stdout.trim()]).is_clean();
    sandbox.audit(&library, &["--gpu", "all"]).is_clean();
}
