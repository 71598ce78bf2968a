//! Runs a tool so that its output reaches cargo at once, and is kept too.

use crate::util::text::lossy;
use anyhow::{Context, Result};
use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;

/// The functions that write to this process's own streams.
#[derive(Clone, Copy, Debug)]
pub struct Streams {
    pub stdout: fn(&[u8]) -> io::Result<()>,
    pub stderr: fn(&[u8]) -> io::Result<()>,
}

/// How a tool ended, and what it printed.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command, and passes its output on to `streams`.
pub fn run(command: &mut Command, streams: Streams) -> Result<Finished> {
    let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| cannot_run(command))?;
    let stdout = child.stdout.take().expect("stdout is piped");
    let stderr = child.stderr.take().expect("stderr is piped");

    let copying_stdout = thread::spawn(move || copy(stdout, streams.stdout));
    let stderr = copy(stderr, streams.stderr)?;
    let stdout = copying_stdout.join().expect("copying does not panic")?;
    Ok(Finished { status: child.wait()?, stdout, stderr })
}

/// Words the error for a tool that cannot be started.
pub fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

fn copy(mut reader: impl Read, write: fn(&[u8]) -> io::Result<()>) -> io::Result<String> {
    let mut buffer = [0; 8192];
    let mut kept = Vec::new();
    while let count @ 1.. = reader.read(&mut buffer)? {
        write(&buffer[..count])?;
        kept.extend_from_slice(&buffer[..count]);
    }
    Ok(lossy(&kept))
}
