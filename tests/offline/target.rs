//! Every command and the helper go by one target: the same GPUs, driver and glibc.

use crate::prelude::*;
use cudalink_tests::stand_ins::{CUDART_12, CUDART_13, NVRTC_13};

const PRINT_GPUS: &str = r#"echo "helper=$CUDALINK_GPUS cmake=$CUDAARCHS cap=$CUDA_COMPUTE_CAP""#;

/// A sandbox whose venv has CUDA 13.0, and whose `CUDA_HOME` has 12.9.
fn with_both_majors() -> Sandbox {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13]);
    sandbox.with("CUDA_HOME", sandbox.stand_in_site("twelve", &[CUDART_12]))
}

/// A sandbox whose venv has CUDA 13.0 with an nvcc, which runs only to list its GPUs.
fn with_stand_in_nvcc() -> Sandbox {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13]);
    sandbox.script(&format!("venv/{SITE}/nvidia/cu13/bin/nvcc"), "echo sm_75 sm_80 sm_90 sm_120");
    sandbox
}

fn exported_gpus(project: &Project, flags: &[&str]) -> Run {
    project.cudalink(&[&["exec", "--offline"], flags, &["--", "sh", "-c", PRINT_GPUS]].concat())
}

fn plain_project(sandbox: &Sandbox, table: &str) -> Project {
    let project = Project::bare(sandbox, "app", &format!("[package.metadata.cudalink]\n{table}"));
    project.write("src/lib.rs", "");
    project
}

#[test]
fn a_gpu_guides_every_command_and_the_helper_wherever_it_is_named() {
    let project = with_both_majors().project(LINK_CUDART, "cudart");
    project.run_setup().ok().prints("libcudart.so.13");

    for name in ["CUDALINK_GPUS", "CMAKE_CUDA_ARCHITECTURES", "CUDAARCHS", "CUDA_COMPUTE_CAP"] {
        let project = project.with(name, "70");
        project.run_setup().ok().prints("libcudart.so.12");
        project.cudalink(&["doctor"]).ok().prints("chooses CUDA 12.9");
        project.cudalink(&["exec", "--", "true"]).ok().logs("Using CUDA 12.9");
        project
            .cudalink(&["install", "--cuda=13"])
            .refuses(2, format!("CUDA 12 or older ({name})"));
    }
}

#[test]
fn the_driver_flag_reaches_the_helper() {
    let project = with_both_majors().project("link = 'cudart'\nmin-driver = 580", "cudart");
    let script = "echo $CUDALINK_MIN_DRIVER $HOST_CUDALINK_MIN_DRIVER $CUDALINK_GLIBC";
    project
        .with("HOST_CUDALINK_MIN_DRIVER", "600")
        .cudalink(&["exec", "--driver=550.54", "--glibc=2.28", "--", "sh", "-c", script])
        .ok()
        .logs("Using CUDA 12.9")
        .logs("going on with this machine's compilers: cannot install gcc 13 for glibc 2.28")
        .prints("550 2.28");

    project.with("CUDALINK_MIN_DRIVER", "550").run_setup().ok().prints("libcudart.so.12");
    project.cudalink(&["build", "--driver", "12"]).refuses(2, "is not a driver version");
}

#[test]
fn every_place_takes_the_same_spellings() {
    let project = plain_project(&with_stand_in_nvcc().with_gpu("H100, 9.0"), "tools = 'nvcc'");
    for (list, exported) in [
        ("8.0;8.6+PTX", "cmake=80;86 cap=80"),
        ("native", "cmake=90 cap=90"),
        ("all-major", "cmake=75;80;90;100;110;120 cap=75"),
        ("80-real 90-virtual", "cmake=80-real;90-virtual cap=80"),
    ] {
        project.set_manifest("[package.metadata.cudalink]\ntools = 'nvcc'");
        exported_gpus(&project, &["--gpu", list]).ok().prints(exported);
        for name in ["CUDALINK_GPUS", "CUDAARCHS", "CUDA_COMPUTE_CAP"] {
            exported_gpus(&project.with(name, list), &[]).ok().prints(exported);
        }
        project
            .set_manifest(&format!("[package.metadata.cudalink]\ntools = 'nvcc'\ngpus = '{list}'"));
        exported_gpus(&project, &[]).ok().prints(exported);
    }
}

#[test]
fn our_variable_outranks_the_table_for_all_crates() {
    let project = plain_project(&with_stand_in_nvcc(), "tools = 'nvcc'\ngpus = 80");
    exported_gpus(&project.with("CUDAARCHS", "90"), &[]).ok().prints("helper= cmake=80 cap=80");

    let project = project.with("CUDALINK_GPUS", "90");
    exported_gpus(&project, &[]).ok().prints("helper=sm_90 cmake=90 cap=90");
    exported_gpus(&project, &["--gpu=120"]).ok().prints("helper=sm_120 cmake=120 cap=120");
}

#[test]
fn a_word_that_names_no_gpu_stops_every_command() {
    let sandbox = with_both_majors();
    sandbox.cc().program("app/program", "int main(void) { return 0; }", &[]);
    let commands = [
        &["audit", "program"][..],
        &["doctor"],
        &["doctor", "cudart"],
        &["install"],
        &["env"],
        &["build"],
    ];

    for key in ["gpus", "kernels.sources = 'a.cu'\nkernels.gpus"] {
        let project = sandbox.project(&format!("link = 'cudart'\n{key} = 'sm_8O'"), "cudart");
        for command in commands {
            project.cudalink(command).refuses(2, "`sm_8O` is not a GPU architecture");
        }
        project.run_setup().refuses(1, "`sm_8O` is not a GPU architecture");
    }

    let project = sandbox.project(LINK_CUDART, "cudart").with("CUDALINK_GPUS", "80,8O");
    for command in commands {
        project.cudalink(command).refuses(2, "CUDALINK_GPUS: `8O` is not a GPU architecture");
    }
}

#[test]
fn a_mistake_under_audit_stops_the_audit_and_the_lock_but_no_build() {
    let project = with_both_majors().project("link = 'cudart'\naudit.gpus = '8O'", "cudart");
    project.sandbox.cc().program("app/program", "int main(void) { return 0; }", &[]);

    project.run_setup().ok().prints("ignoring the `audit` table");
    project.cudalink(&["exec", "--", "true"]).ok().logs("ignoring the `audit` table");
    project.cudalink(&["audit", "program"]).refuses(2, "`8O` is not a GPU");
    project.cudalink(&["install"]).refuses(2, "`8O` is not a GPU");
}

#[test]
fn build_chooses_for_this_machine_and_plain_cargo_takes_what_is_active() {
    let sandbox = with_both_majors();
    let project = sandbox.project(LINK_CUDART, "cudart");
    project.cudalink(&["exec", "--", "true"]).ok().logs("Using CUDA 13.0");

    sandbox.driver_in("system/usr/lib64", "550.54.14");
    project
        .cudalink(&["exec", "--", "true"])
        .ok()
        .logs("Using CUDA 12.9")
        .logs("driver 550 needs CUDA 12");
    project.cudalink(&["exec", "--driver=580", "--", "true"]).ok().logs("Using CUDA 13.0");
    project.run_setup().ok().prints("libcudart.so.13");

    project.set_table("link = 'cudart'\ncuda-version = 13");
    project.cudalink(&["exec", "--", "true"]).ok().logs("will not run: driver 550 needs CUDA 12");
}

#[test]
fn a_gpu_that_the_only_nvcc_lacks_gets_ptx_unless_it_was_asked_for() {
    let project = plain_project(&with_stand_in_nvcc().with_gpu("Future, 13.0"), "tools = 'nvcc'");
    exported_gpus(&project, &[]).ok().prints("cap=120").logs("sm_120 and its PTX stand in");
    exported_gpus(&project, &["--gpu=130"]).refuses(2, "CUDA 13.0 cannot compile for sm_130");
    exported_gpus(&project, &["--gpu=101"]).refuses(2, "CUDA 13 cannot compile for sm_101");
}

#[test]
fn a_failure_of_nvidia_smi_is_told_and_not_remembered() {
    let sandbox = with_stand_in_nvcc();
    let busy = sandbox.write("busy", "");
    let script =
        format!("[ -e '{}' ] && echo 'It is busy' && exit 9\necho 'H100, 9.0'", text(&busy));
    sandbox.script("smi/nvidia-smi", &script);
    let project = plain_project(&sandbox.with_on_path(&sandbox.path("smi")), "tools = 'nvcc'");

    exported_gpus(&project, &[])
        .ok()
        .logs("cannot tell this machine's GPUs: nvidia-smi failed (exit status: 9): It is busy")
        .never_says("has none");
    project.cudalink(&["doctor"]).ok().prints("GPU: cannot tell");

    fs::remove_file(busy).unwrap();
    exported_gpus(&project, &[]).ok().prints("cap=90").never_says("warning");
}

#[test]
fn under_wsl_only_nvidia_smi_tells_the_driver() {
    let sandbox = with_both_majors();
    sandbox.cc().library("system/usr/lib/wsl/lib/libcuda.so.1", "", &[]);
    let script = "case $1 in *driver_version) echo 566.36 ;; *) echo 'RTX 4070, 8.9' ;; esac";
    sandbox.script("system/usr/lib/wsl/lib/nvidia-smi", script);
    sandbox.cudalink(&["exec", "cudart", "--", "true"]).ok().logs("Using CUDA 12.9");
    sandbox.cudalink(&["doctor"]).ok().prints("version 566.36").never_says("under WSL");

    sandbox.driver_in("package", "590.44.01");
    let sandbox = sandbox.with("LD_LIBRARY_PATH", sandbox.path("package"));
    sandbox.cudalink(&["exec", "cudart", "--", "true"]).ok().logs("Using CUDA 12.9");
    sandbox.cudalink(&["doctor"]).ok().prints("finds no GPU under WSL");
}

#[test]
fn a_jetson_goes_by_its_cuda_release_and_not_by_its_drivers_number() {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13, NVRTC_13]);
    sandbox.driver_in("system/usr/lib64", "540.4.0");
    sandbox.write("system/proc/device-tree/compatible", "nvidia,p3737\0nvidia,tegra234\0");
    let doctor = |release: &str| {
        sandbox.write("system/etc/nv_tegra_release", release);
        sandbox.cudalink(&["doctor", "nvrtc"]).ok().prints("(sm_87)")
    };
    doctor("# R35 (release), REVISION: 4.1, GCID: 1").prints("only from CUDA 11.4 or older");
    doctor("# R36 (release), REVISION: 4.3, GCID: 1").prints("only from CUDA 12.6 or older");
    doctor("# R38 (release), REVISION: 2.0, GCID: 1").never_says("warning");

    let with_smi = sandbox.with_gpu("| Driver Version: 540.4.0   CUDA Version: 12.2 |");
    with_smi.cudalink(&["doctor", "nvrtc"]).ok().prints("only from CUDA 12.2 or older");
}

#[test]
fn the_audit_and_bundle_go_by_the_same_keys() {
    let sandbox = Sandbox::new();
    let project = plain_project(&sandbox, "glibc = '2.17'");
    let source =
        "int getentropy(void *, unsigned long); int main(void) { return getentropy(0, 0); }";
    let program = sandbox.cc().program("elsewhere/program", source, &[]);
    let bundle = ["bundle", text(&program), "--out", "dist"];

    project.cudalink(&bundle).exits(1).prints("glibc-too-new");
    project.audit(&["dist"]).has("error[glibc-too-new]", "2.17");
    project.audit(&["dist", "--glibc=2.99"]).is_clean();
    project.with("CUDALINK_GLIBC", "2.99").audit(&["dist"]).is_clean();

    project.set_manifest("[package.metadata.cudalink]\nglibc = '2.17'\naudit.glibc = '2.99'");
    project.cudalink(&bundle).ok();
}

#[test]
fn the_audit_knows_that_cuda_13_dropped_sm_101() {
    let sandbox = Sandbox::new();
    let audit = |wheel, file: &str| {
        let library = sandbox.stand_in_site("site", &[wheel]).join(file);
        sandbox.audit(&library, &["--gpu=101"])
    };
    audit(CUDART_12, "nvidia/cuda_runtime/lib/libcudart.so.12").is_clean();
    audit(CUDART_13, "nvidia/cu13/lib/libcudart.so.13").has("error[no-gpu-code]", "sm_101");
}

#[test]
fn the_audit_knows_the_driver_that_cudnn_needs() {
    let sandbox = Sandbox::new();
    let runtime = sandbox.stand_in_site("site", &[CUDART_13]).join("nvidia/cu13/lib");
    let audit = |release: &str, driver: &str| {
        let cudart = runtime.join("libcudart.so.13");
        let arguments = ["-Wl,--no-as-needed", text(&cudart), &rpath(&runtime)];
        let cudnn = sandbox.cc().library(&format!("libcudnn.so.{release}"), "", &arguments);
        let complaints = sandbox.audit(&cudnn, &["--driver", driver]).complaints();
        complaints.iter().any(|complaint| complaint.contains("driver-too-old"))
    };

    assert!(audit("9.26.0", "580"));
    assert!(!audit("9.26.0", "615"));
    assert!(!audit("9.25.0", "580"));
}
