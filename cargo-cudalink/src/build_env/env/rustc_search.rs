//! Decides whether plain cargo can be told where CUDA's static archives are.

use super::local_config;
use super::variables::BuildEnvironment;
use crate::helper::host::Host;
use crate::util::events;
use anyhow::{Context, Result};
use cargo_config2::de::Config;
use cudalink_build::Version;

/// Returns the content of `LocalConfig::Archives`, or `None` if no crate needs it. Also returns
/// `None`, with a warning, if cargo would not apply that file, or would drop the user's flags for it.
pub fn config_for(host: &Host, environment: &BuildEnvironment) -> Result<Option<String>> {
    let Some(search) = &environment.archive_search else { return Ok(None) };
    let problem =
        format!("{} must be told where a static archive is", search.packages.join(" and "));
    let otherwise = "or build with `cargo cudalink build`";

    if !local_config::is_supported_by_cargo()? {
        let first = Version::new(&local_config::FIRST_CARGO);
        events::warning(format!("{problem}; that takes cargo {first}, so update it, {otherwise}"));
        return Ok(None);
    }

    // Cargo takes its flags from only one place. See
    // <https://doc.rust-lang.org/cargo/reference/config.html#buildrustflags>.
    let config =
        Config::load_with_cwd(&host.project_dir).context("cannot read cargo's configuration")?;
    if config.build.rustflags.is_some() {
        events::warning(format!(
            "{problem}, and that would turn your `build.rustflags` off; move them to \
             [target.'cfg(all())'] and run this again, {otherwise}"
        ));
        return Ok(None);
    }
    if host.has_var("RUSTFLAGS") {
        events::warning(format!("{problem}, and RUSTFLAGS overrides that; unset it, {otherwise}"));
    }
    Ok(Some(local_config::searching(&host.platform, &search.dirs)))
}
