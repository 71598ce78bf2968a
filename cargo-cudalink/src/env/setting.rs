//! A variable with its value. Values are text, because shells and TOML must read them back.

use anyhow::{Context, Result};
use std::ffi::OsStr;
use std::path::PathBuf;

pub type Setting = (&'static str, String);

pub fn setting(name: &'static str, value: impl AsRef<OsStr>) -> Result<Setting> {
    let value = value.as_ref();
    let text = value
        .to_str()
        .with_context(|| format!("cannot print {}: it is not UTF-8", value.display()))?;
    Ok((name, text.to_owned()))
}

pub fn list_setting(name: &'static str, dirs: &[PathBuf]) -> Result<Setting> {
    let list = std::env::join_paths(dirs).with_context(|| {
        format!("cannot write {name}: a directory has the list's separator in its name")
    })?;
    setting(name, list)
}
