//! Runs the command so that its arguments, its exit status and signals pass through.

use super::relay::{self, PassOn, Relay, Relayed};
use super::streams;
use crate::util::error::Failure;
use crate::util::text::lossy;
use anyhow::{Context, Error, Result};
use std::process::{Command, ExitStatus};

/// What [`watch`] saw of a command that has ended.
#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    /// The last part of the command's diagnostics, without colours.
    pub output: String,
}

/// Replaces this process with the command, and returns only if the command cannot be started.
/// Windows has no `exec`, so there this process waits for the command, and exits with its status.
pub fn hand_over(mut command: Command) -> Error {
    #[cfg(unix)]
    let cause = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let cause = match command.status() {
        Ok(status) => end_like(status),
        Err(cause) => cause,
    };

    Error::new(cause).context(cannot_run(&command))
}

/// Runs the command, shows its diagnostics to the user through `pass_on`, and keeps a copy of their
/// last part.
pub fn watch(mut command: Command, pass_on: PassOn) -> Result<Ended> {
    if !streams::can_redirect() {
        let status = command.status().with_context(|| cannot_run(&command))?;
        return Ok(Ended { status, output: String::new() });
    }

    let (reader, writer) = streams::redirect(&mut command).context("cannot redirect the output")?;
    #[cfg(target_os = "linux")]
    super::signals::end_with_parent(&mut command);
    let mut child = command.spawn().with_context(|| cannot_run(&command))?;

    // `command` holds a writing end of the stream, which would keep the stream from ever ending.
    drop(command);
    #[cfg(unix)]
    let forwarder = super::signals::Forwarder::start(&child)?;

    let relay = Relay::start(reader, writer, pass_on);
    let status = child.wait()?;
    #[cfg(unix)]
    forwarder.child_has_ended(status);

    let Some(Relayed { kept, rest }) = relay.finish() else {
        return Ok(Ended { status, output: String::new() });
    };
    // A build may start a server such as sccache. Whoever reads our output must not wait for that.
    relay::copy_briefly(rest, pass_on);
    Ok(Ended { status, output: lossy(&anstream::adapter::strip_bytes(&kept).into_vec()) })
}

/// Ends this process as a command ended: with the same exit code, or by the same signal.
pub fn end_like(status: ExitStatus) -> ! {
    #[cfg(unix)]
    super::signals::die_like(status);
    std::process::exit(status.code().unwrap_or(1))
}

fn cannot_run(command: &Command) -> Failure {
    let problem = format!("cannot run {}", command.get_program().display());
    Failure::new(problem, "install it, or give its path")
}
