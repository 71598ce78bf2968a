//! What NVIDIA's container runtime injects, and which hosts it refuses.

use super::*;

const CONFLICT: &str = "warning[container-runtime]";

fn with_variables(command: &str, variables: &[&str]) -> Value {
    json!({ "Entrypoint": [command], "Env": variables })
}

#[test]
fn only_the_parts_of_the_images_capabilities_are_injected() {
    let parts = Parts::new();
    let cc = parts.sandbox.cc();
    let decoder = cc.library("libnvcuvid.so.1", "", &[]);
    let top = parts.working().copy("decode", &cc.program("decode", MAIN, &[text(&decoder)]));

    for (command, variable, lacking) in [
        ("/app", "A=", None),
        ("/app", "NVIDIA_DRIVER_CAPABILITIES=utility", Some("CAPABILITIES=compute,utility`")),
        ("/app", "NVIDIA_DRIVER_CAPABILITIES=compute video", Some("`compute video` in")),
        ("/decode", "A=", Some("CAPABILITIES=compute,utility,video`")),
        ("/decode", "NVIDIA_DRIVER_CAPABILITIES=compute, video", None),
        ("/decode", "NVIDIA_DRIVER_CAPABILITIES=all", None),
        ("/decode", "CUDA_VERSION=12.4.1", None),
        ("/app", "CUDA_VERSION=cu124", Some("invalid condition `cuda>=cu124`")),
    ] {
        let audit = parts.audit(with_variables(command, &[variable]), &[&top]);
        match lacking {
            Some(says) => audit.is(&[CONFLICT]).has(CONFLICT, says).has(CONFLICT, "hook mode"),
            None => audit.is_clean(),
        };
    }

    let smi =
        |variable| parts.audit(with_variables("nvidia-smi", &[variable]), &[&parts.working()]);
    smi("A=").is_clean();
    smi("NVIDIA_DRIVER_CAPABILITIES=compute").is(&[CONFLICT]).has(CONFLICT, "`utility`");
}

#[test]
fn the_driver_is_checked_against_the_images_requirement() {
    let parts = Parts::new();
    let requirement = "NVIDIA_REQUIRE_CUDA=cuda>=12.4 brand=tesla,driver>=535,driver<536";
    let audit = |variables: &[&str], flags: &[&str]| {
        parts
            .sandbox
            .audit(&parts.save(with_variables("/app", variables), &[&parts.working()]), flags)
    };

    audit(&[requirement], &[]).is_clean().lacks("driver-too-old");
    audit(&[requirement], &["--driver=550"]).is_clean().lacks("driver-too-old");
    audit(&[requirement], &["--driver=535"]).is_clean().has("note[driver-too-old]", "only with");
    audit(&[requirement], &["--driver=545"]).passes().has("warning[driver-too-old]", "hook mode");
    audit(&[requirement, "NVIDIA_DISABLE_REQUIRE=1"], &["--driver=545"]).is_clean();
}

#[test]
fn the_compat_driver_serves_the_branches_that_it_lists() {
    let parts = Parts::new();
    let cc = parts.sandbox.cc();
    let cudart = cc.library("libcudart.so.13", "", &[]);
    let top = Tar::default()
        .copy("app", &cc.program("app", MAIN, &[text(&cudart)]))
        .copy("usr/lib/libcudart.so.13", &cudart);
    let note = r#"__asm__(".section .note.cuda.fwd_compatibility,\"\",@progbits; .asciz \"{\\\"driver\\\":[535,570]}\"; .text");"#;
    let audit = |source: &str, driver: &str| {
        let compat = Tar::default().copy(
            "usr/local/cuda/compat/libcuda.so.580.1.2",
            &cc.library("libcuda.so.1", source, &[]),
        );
        parts.sandbox.audit(&parts.save(runs(&["/app"]), &[&top, &compat]), &[driver])
    };

    audit(note, "--driver=535").is_clean().has("note[driver-too-old]", "data-centre");
    audit(note, "--driver=550").is(&["error[driver-too-old]"]);
    audit(note, "--driver=580").is_clean().lacks("driver-too-old").lacks("bundled-driver");
    audit("", "--driver=550").is(&["warning[driver-too-old]"]);
}

#[test]
fn any_library_of_the_driver_in_the_image_is_reported() {
    let parts = Parts::new();
    let audit = |dir: &str, name: &str| {
        let library = parts.sandbox.cc().library(name, "", &[]);
        parts.audit(runs(&["/app"]), &[&parts.working().copy(&format!("{dir}/{name}"), &library)])
    };

    audit("usr/lib", "libnvidia-ptxjitcompiler.so.1").is(&["warning[bundled-driver]"]);
    audit("opt", "libnvidia-encode.so.1")
        .is_clean()
        .has("note[bundled-driver]", "/opt/libnvidia-encode");
    audit("usr/lib", "libnvidia-egl-wayland.so.1").is_clean().lacks("bundled-driver");
}

#[test]
fn only_libcuda_is_injected_under_its_plain_name() {
    let parts = Parts::new();
    let audit = |name: &str, rest: Tar| {
        let source = format!(
            "void *dlopen(const char *, int); int main(void) {{ return !dlopen(\"{name}\", 2); }}"
        );
        parts.audit(
            runs(&["/app"]),
            &[&rest.copy("app", &parts.sandbox.cc().program("opener", &source, &[]))],
        )
    };

    audit("libnvidia-ml.so", Tar::default()).is(&[CONFLICT]).has(CONFLICT, "symlink");
    audit(
        "libnvidia-ml.so",
        Tar::default().symlink("usr/lib/libnvidia-ml.so", "libnvidia-ml.so.1"),
    )
    .is_clean();
    audit("libnvidia-ml.so.1", Tar::default()).is_clean();
    audit("libcuda.so", Tar::default()).is_clean();
}
