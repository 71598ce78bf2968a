//! Run-time loads that are optional, shared, or made by one release of cudarc.

use crate::prelude::*;

#[test]
fn an_older_cudarc_never_tries_cudnn_9() {
    let sandbox = Sandbox::new();
    for (release, opens_it) in [("=0.16.6", false), ("=0.19.2", true)] {
        let project = with_cudarc(
            &sandbox,
            release,
            "cudnn",
            "println!(\"{}\", unsafe { cudarc::cudnn::sys::cudnnGetVersion() })",
        );
        let lib = wheel(CUDNN_9_29).join("nvidia/cudnn/lib");
        project.write(
            "build.rs",
            format!("fn main() {{ println!(\"cargo::rustc-link-arg={}\"); }}", rpath(lib)),
        );
        let app = project.binary_at("copy");
        assert_eq!(run_bare(&app).stdout.contains("92900"), opens_it);
        assert_eq!([project.audit(&[]).passed(), sandbox.audit(&app, &[]).passed()], [opens_it; 2]);
    }
}
