//! sppark, the kernels under several zero-knowledge provers. It compiles them with cc wherever it
//! finds nvcc, for GPUs of its own choice.

use super::build::Build;
use super::client::Client;
use super::habits::Habits;
use crate::helper::catalog::CUDART;
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use anyhow::Result;

const SPPARK: &str = "sppark";

#[derive(Debug, Default)]
pub struct Sppark {
    is_used: bool,
}

impl Client for Sppark {
    fn package_names(&self) -> &'static [&'static str] {
        &[SPPARK]
    }

    fn read(&mut self, build: &Build<'_>) {
        self.is_used |= build.crates_named(SPPARK).any(|sppark| !sppark.has_feature("rocm"));
    }

    fn needs(&self) -> Result<Needs> {
        let mut needs = Needs::default();
        if self.is_used {
            needs.nvcc = true;
            needs.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;
        }
        Ok(needs)
    }

    fn habits(&self) -> Habits {
        Habits { searches_by_itself: self.is_used, ..Habits::default() }
    }
}
