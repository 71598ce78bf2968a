//! Asking cargo to run the build script again exactly when the choice could change.

use super::Directives;
use crate::error::Result;
use crate::host::{Host, files};
use std::path::Path;
use std::time::{Duration, SystemTime};

pub fn add(directives: &mut Directives, host: &Host, out_dir: &Path) -> Result<()> {
    let awaited_dir = &out_dir.join("cudalink").join("awaited");
    host.watch(&host.project_dir.join("Cargo.toml"));
    let inputs = host.inputs();
    let mut paths: Vec<&std::ffi::OsStr> = inputs.paths.iter().map(|path| &**path).collect();
    paths.sort();
    inputs.variables.iter().for_each(|name| directives.add("rerun-if-env-changed", name));

    // Cargo takes a watched path that is absent as changed on every build, but skips a dangling
    // symlink in a watched directory until its target appears.
    files::recreate_dir(awaited_dir)?;
    for (index, path) in paths.into_iter().map(Path::new).enumerate() {
        if path.starts_with(out_dir) {
            // The build script wrote it, so it would be newer than the run on every build.
        } else if !path.exists() {
            let _ = files::symlink(path, &awaited_dir.join(index.to_string()));
        } else if let Ok(text) = crate::link::search_path::plain_text(path) {
            directives.add("rerun-if-changed", text);
        }
    }
    // The directory itself was changed just now, which cargo would count too.
    if backdate(awaited_dir).is_ok() {
        directives.add("rerun-if-changed", awaited_dir.display());
    }
    Ok(())
}

fn backdate(dir: &Path) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    // Windows opens a directory only with backup semantics, and for writing attributes.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::custom_flags(
        std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, 0x100),
        0x0200_0000,
    );
    options
        .read(true)
        .open(dir)?
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000))
}
