//! The arguments that the user gives nvcc, read for what they mean to the rest of the build.

use crate::config::Kernels;
use crate::host::{Host, files};

/// Variables that the compilers read by themselves.
pub const IMPLICIT_FLAGS: [&str; 4] =
    ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CPATH", "CPLUS_INCLUDE_PATH"];

#[derive(Debug, Default)]
pub struct Flags {
    /// `-name=value` is two words.
    words: Vec<String>,
    /// The content of each `--options-file`.
    pub in_files: String,
}

impl Flags {
    pub fn of(host: &Host, kernels: &Kernels) -> Self {
        let mut flags = Self::default();
        for flag in &kernels.flags {
            flags.add(flag);
        }
        for name in &IMPLICIT_FLAGS[..2] {
            flags.add_all(&host.var(name).unwrap_or_default().to_string_lossy());
        }
        for file in flags.values(&["optf", "options-file"]).join(",").split_terminator(',') {
            let path = host.project_dir.join(file);
            host.watch(&path);
            let text = files::read_text(&path).unwrap_or_default();
            flags.add_all(&text);
            flags.in_files += &text;
        }
        flags
    }

    fn add_all(&mut self, text: &str) {
        for flag in text.split_whitespace() {
            self.add(flag);
        }
    }

    fn add(&mut self, flag: &str) {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        self.words.push(name.to_owned());
        if !value.is_empty() {
            self.words.push(value.to_owned());
        }
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.words.iter().any(|word| is_one_of(word, names))
    }

    pub fn values(&self, names: &[&str]) -> Vec<String> {
        let mut values = Vec::new();
        for at in 1..self.words.len() {
            if is_one_of(&self.words[at - 1], names) {
                values.push(self.words[at].clone());
            }
        }
        values
    }
}

fn is_one_of(word: &str, names: &[&str]) -> bool {
    word.starts_with('-') && names.contains(&word.trim_start_matches('-'))
}
