//! Running the command, so that its arguments, its exit status and signals pass through.

use super::streams;
use crate::error::Failure;
use crate::terminal;
use anyhow::{Context, Result};
use std::convert::Infallible;
use std::io::Read;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// This much of the end of the output is kept for hints.
const KEPT_BYTES: usize = 1 << 20;

/// After this much silence, a command that has ended is not waited for, even if a server that it
/// started still has its output open.
const SILENCE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    /// The end of what it printed, without colours.
    pub output: String,
}

/// Lets the command take this process's place, as far as the system can.
pub fn hand_over(mut command: Command) -> Result<Infallible> {
    #[cfg(unix)]
    let outcome = Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let outcome = command.status();

    end_like(outcome.with_context(|| cannot_run(&command))?)
}

/// Runs the command, and reads its diagnostics on their way to the user.
pub fn watch(mut command: Command) -> Result<Ended> {
    let diagnostics = streams::redirect(&mut command).context("cannot redirect the output")?;
    #[cfg(target_os = "linux")]
    super::signals::end_with_parent(&mut command);
    let mut child = command.spawn().with_context(|| cannot_run(&command))?;
    // The command holds the writing end, which would keep the stream from ever ending.
    drop(command);
    #[cfg(unix)]
    super::signals::forward_to(&child)?;

    let output = relay(&in_chunks(diagnostics), &mut child)?;
    let output = anstream::adapter::strip_bytes(&output).into_vec();
    Ok(Ended { status: child.wait()?, output: String::from_utf8_lossy(&output).into_owned() })
}

fn in_chunks(mut stream: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(count @ 1..) = stream.read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                break;
            }
        }
    });
    receiver
}

fn relay(chunks: &Receiver<Vec<u8>>, child: &mut Child) -> Result<Vec<u8>> {
    let mut kept = Vec::new();
    loop {
        match chunks.recv_timeout(SILENCE) {
            // If the user's reader has gone, the command must find its stream closed too.
            Ok(chunk) if terminal::pass_on(&chunk).is_err() => return Ok(kept),
            Ok(chunk) => kept.extend(chunk),
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_none() => {}
            Err(_) => return Ok(kept),
        }
        if kept.len() > 2 * KEPT_BYTES {
            kept.drain(..KEPT_BYTES);
        }
    }
}

/// Ends this process with the same status, or by the same signal.
pub fn end_like(status: ExitStatus) -> ! {
    #[cfg(unix)]
    super::signals::die_like(status);
    std::process::exit(status.code().unwrap_or(1))
}

fn cannot_run(command: &Command) -> Failure {
    let problem = format!("cannot run {}", command.get_program().display());
    Failure::new(problem, "install it, or give its path")
}
