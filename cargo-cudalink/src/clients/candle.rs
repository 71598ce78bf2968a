//! candle. Its kernel crates run nvcc and link the runtime. The rest it reaches through cudarc.

use super::client::{Build, Chosen, Client, Variable};
use crate::helper::catalog::CUDART;
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use anyhow::Result;

#[derive(Debug, Default)]
pub struct Candle {
    is_used: bool,
}

impl Client for Candle {
    fn package_names(&self) -> &'static [&'static str] {
        &["candle-kernels", "candle-flash-attn"]
    }

    fn read(&mut self, build: &Build<'_>) {
        let names = self.package_names();
        self.is_used |= build.crates.iter().any(|it| names.contains(&it.package.name.as_str()));
    }

    fn needs(&self) -> Result<Needs> {
        let mut needs = Needs::default();
        if self.is_used {
            needs.nvcc = true;
            needs.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;
        }
        Ok(needs)
    }

    /// Without this variable its build asks `nvidia-smi`, which needs a GPU.
    fn variables(&self, chosen: &Chosen<'_>) -> Result<Vec<Variable>> {
        let variable = chosen.gpu.map(|gpu| ("CUDA_COMPUTE_CAP", gpu.number.to_string().into()));
        Ok(Vec::from_iter(variable))
    }
}
