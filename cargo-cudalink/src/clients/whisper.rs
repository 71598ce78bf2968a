//! whisper-rs, whose `whisper-rs-sys` builds whisper.cpp and ggml with CMake.

use super::build::Build;
use super::client::Client;
use super::ggml;
use super::habits::Habits;
use crate::helper::config::Needs;
use anyhow::Result;

const WHISPER_SYS: &str = "whisper-rs-sys";

#[derive(Debug, Default)]
pub struct Whisper {
    has_cuda: bool,
}

impl Client for Whisper {
    fn package_names(&self) -> &'static [&'static str] {
        &[WHISPER_SYS]
    }

    fn read(&mut self, build: &Build<'_>) {
        self.has_cuda |= build.crates_named(WHISPER_SYS).any(|it| it.has_feature("cuda"));
    }

    fn needs(&self) -> Result<Needs> {
        if self.has_cuda { ggml::needs() } else { Ok(Needs::default()) }
    }

    fn habits(&self) -> Habits {
        if self.has_cuda { ggml::habits(WHISPER_SYS) } else { Habits::default() }
    }
}
