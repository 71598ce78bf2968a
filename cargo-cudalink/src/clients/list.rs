//! All client crates together.

use super::candle::Candle;
use super::client::{Build, BuiltFile, Chosen, Client, ExpectedRelease, Variable};
use super::cudarc::Cudarc;
use super::ort::Ort;
use super::tch::Tch;
use crate::helper::config::Needs;
use crate::run_time_load::RunTimeLoad;
use anyhow::Result;

/// Every known client, whether or not the project uses it.
#[derive(Debug)]
pub struct Clients(Vec<Box<dyn Client>>);

impl Default for Clients {
    fn default() -> Self {
        Self(vec![
            Box::new(Cudarc::default()),
            Box::new(Candle::default()),
            Box::new(Tch::default()),
            Box::new(Ort::default()),
        ])
    }
}

impl Clients {
    pub fn of(build: &Build<'_>) -> Self {
        let mut clients = Self::default();
        clients.read(build);
        clients
    }

    pub fn read(&mut self, build: &Build<'_>) {
        for client in &mut self.0 {
            client.read(build);
        }
    }

    /// Makes the clients absent that do not limit the CUDA release.
    pub fn keep_release_limits(&mut self) {
        for (client, absent) in self.0.iter_mut().zip(Self::default().0) {
            if !client.limits_cuda_release() {
                *client = absent;
            }
        }
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.0.iter().any(|client| client.package_names().contains(&name))
    }

    pub fn needs(&self) -> Result<Needs> {
        let mut needs = Needs::default();
        for client in &self.0 {
            needs.merge(client.needs()?)?;
        }
        Ok(needs)
    }

    pub fn compile_kernels(&self) -> bool {
        self.needs().is_ok_and(|needs| needs.nvcc)
    }

    pub fn expected_releases(&self) -> impl Iterator<Item = ExpectedRelease> {
        self.0.iter().filter_map(|client| client.expected_release())
    }

    pub fn search_by_themselves(&self) -> bool {
        self.0.iter().any(|client| client.searches_by_itself())
    }

    pub fn want_lazy_driver(&self) -> bool {
        self.0.iter().any(|client| client.wants_lazy_driver())
    }

    pub fn variables(&self, chosen: &Chosen<'_>) -> Result<Vec<Variable>> {
        let mut variables = Vec::new();
        for client in &self.0 {
            variables.extend(client.variables(chosen)?);
        }
        Ok(variables)
    }

    pub fn advice(&self, written: &Needs) -> Vec<String> {
        self.0.iter().flat_map(|client| client.advice(written)).collect()
    }

    pub fn run_time_loads(&self, file: &BuiltFile<'_>) -> Vec<RunTimeLoad> {
        self.0.iter().flat_map(|client| client.run_time_loads(file)).collect()
    }

    /// For a file that was not built here.
    pub fn run_time_loads_by_content(file: &BuiltFile<'_>) -> Vec<RunTimeLoad> {
        Self::default().0.iter().flat_map(|client| client.run_time_loads_by_content(file)).collect()
    }

    pub fn use_part(&self, stem: &str) -> Option<bool> {
        self.0.iter().find_map(|client| client.uses_part(stem))
    }
}
