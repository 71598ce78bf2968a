//! NVIDIA's cuda-bindings. It runs bindgen over `cuda.h` and `curand.h`, and opens both libraries
//! at run time.

use super::build::Build;
use super::chosen::{Chosen, Variable};
use super::client::{BuiltFile, Client};
use super::habits::Habits;
use crate::helper::catalog::{self, DRIVER, HEADERS};
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::run_time_load::RunTimeLoad;
use anyhow::Result;

const CUDA_BINDINGS: &str = "cuda-bindings";
const CURAND: &str = "curand";

#[derive(Debug, Default)]
pub struct CudaBindings {
    is_used: bool,
}

impl Client for CudaBindings {
    fn package_names(&self) -> &'static [&'static str] {
        &[CUDA_BINDINGS]
    }

    fn read(&mut self, build: &Build<'_>) {
        self.is_used |= build.crates_named(CUDA_BINDINGS).next().is_some();
    }

    fn needs(&self) -> Result<Needs> {
        if !self.is_used {
            return Ok(Needs::default());
        }

        let mut needs =
            Needs { cuda: ">=13".parse()?, components: vec![&HEADERS], ..Needs::default() };
        needs.add(LibraryRequest::new(&DRIVER, LinkMode::Load))?;
        needs.add(LibraryRequest::new(catalog::lookup(CURAND)?, LinkMode::Load))?;
        Ok(needs)
    }

    fn habits(&self) -> Habits {
        Habits { searches_by_itself: self.is_used, ..Habits::default() }
    }

    fn variables(&self, chosen: &Chosen<'_>) -> Result<Vec<Variable>> {
        Ok(Vec::from_iter(chosen.toolkit.map(|it| ("CUDA_TOOLKIT_PATH", it.root.clone().into()))))
    }

    /// The linker keeps the library's name only if the program can call into the library.
    fn run_time_loads(&self, file: &BuiltFile<'_>) -> Vec<RunTimeLoad> {
        let Some(curand) = catalog::by_name(CURAND) else { return Vec::new() };
        let name = curand.file_name(curand.abi_in(13), file.object.pe().is_some());
        if !self.is_used || !file.object.mentions(&name) {
            return Vec::new();
        }

        vec![RunTimeLoad {
            names: vec![name.into()],
            is_required: true,
            reason: Some(format!("{CUDA_BINDINGS} opens it")),
            ..RunTimeLoad::default()
        }]
    }
}
