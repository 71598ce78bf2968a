//! Container images. The heavy tier holds such verdicts against real runs.

mod contents;
mod runtime;
mod starting;

use crate::prelude::*;
use serde_json::{Value, json};

const CALLS_CUDART: &str =
    "int cudaRuntimeGetVersion(int *); int main(void) { int v; return cudaRuntimeGetVersion(&v); }";

/// A base layer, and the files that tests put on top of it.
struct Parts {
    sandbox: Sandbox,
    base: Tar,
    /// It needs `libcudart.so.12`, and has no search path.
    app: PathBuf,
    cudart: PathBuf,
}

impl Parts {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let source =
            "const char bulk[2000000] = {1}; int cudaRuntimeGetVersion(int *v) { return 0; }";
        let cudart = sandbox.cc().library("libcudart.so.12", source, &[]);
        let app = sandbox.cc().program("app", CALLS_CUDART, &[text(&cudart)]);
        Self { base: Tar::base(&sandbox), sandbox, app, cudart }
    }

    fn app(&self) -> Tar {
        Tar::default().copy("app", &self.app)
    }

    fn cudart_at(&self, dir: &str) -> Tar {
        Tar::default().copy(&format!("{dir}/libcudart.so.12"), &self.cudart)
    }

    fn working(&self) -> Tar {
        self.cudart_at("usr/lib").copy("app", &self.app)
    }

    fn save(&self, config: Value, layers: &[&Tar]) -> PathBuf {
        docker_save(&self.sandbox, config, &[&[&self.base], layers].concat())
    }

    fn audit(&self, config: Value, layers: &[&Tar]) -> Audit {
        self.sandbox.audit(&self.save(config, layers), &[])
    }
}

fn runs(command: &[&str]) -> Value {
    json!({ "Entrypoint": command })
}

const MISSING: &[&str] = &["error[missing-library]"];
