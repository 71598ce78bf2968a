//! Running jobs side by side, within the number that cargo allows.

use crate::error::Result;
use crate::host::Host;
use std::fs::File;
use std::io::{Read, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The outcomes in order. After a failure no further job starts.
pub fn run<T: Send + Sync>(
    host: &Host,
    count: usize,
    job: &(dyn Fn(usize) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    let limit =
        host.unwatched_var("NUM_JOBS").and_then(|jobs| jobs.to_str()?.parse().ok()).unwrap_or(1);
    let (tokens, next) = (jobserver(host), AtomicUsize::new(0));
    let outcomes: Vec<OnceLock<Result<T>>> = (0..count).map(|_| OnceLock::new()).collect();
    let work = |tokens: Option<&File>| {
        while next.load(Relaxed) < count {
            let mut token = [0];
            if tokens.is_some_and(|mut pipe| pipe.read_exact(&mut token).is_err()) {
                std::thread::sleep(std::time::Duration::from_millis(5));
                continue;
            }
            let place = next.fetch_add(1, Relaxed);
            if outcomes
                .get(place)
                .is_some_and(|outcome| outcome.get_or_init(|| job(place)).is_err())
            {
                next.store(count, Relaxed);
            }
            let _ = tokens.map(|mut pipe| pipe.write_all(&token));
        }
    };
    std::thread::scope(|scope| {
        (1..count.min(limit)).for_each(|_| _ = scope.spawn(|| work(tokens.as_ref())));
        // The build script holds one token already.
        work(None);
    });
    outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Cargo's pipe of tokens, opened anew so that reading it need not block. The jobserver crate
/// would cost every user the libc crate. Off Linux, `NUM_JOBS` alone is the limit.
fn jobserver(host: &Host) -> Option<File> {
    let address = host
        .unwatched_var("CARGO_MAKEFLAGS")?
        .to_str()?
        .rsplit_once("--jobserver-auth=")?
        .1
        .split(' ')
        .next()?;
    let path = address
        .strip_prefix("fifo:")
        .map(str::to_owned)
        .or_else(|| Some(format!("/proc/self/fd/{}", address.split_once(',')?.0)))?;
    open_pipe(&path)
}

#[cfg(target_os = "linux")]
fn open_pipe(path: &str) -> Option<File> {
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
    const NONBLOCK: i32 = 0o4000;
    std::fs::metadata(path).ok().filter(|metadata| metadata.file_type().is_fifo())?;
    File::options().read(true).write(true).custom_flags(NONBLOCK).open(path).ok()
}

#[cfg(not(target_os = "linux"))]
fn open_pipe(_: &str) -> Option<File> {
    None
}
