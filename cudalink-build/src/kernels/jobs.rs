//! Running jobs side by side, within the number that cargo allows.

use crate::error::Result;
use crate::host::Host;
use std::sync::mpsc;

enum Event<T> {
    Token(jobserver::Acquired),
    /// A job's place and outcome, and its token unless it ran on the build script's own.
    Done(usize, Result<T>, Option<jobserver::Acquired>),
}

/// The outcomes in order. After a failure no further job starts.
pub fn run<T: Send + 'static>(
    host: &Host,
    count: usize,
    job: &(dyn Fn(usize) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    let (sender, events) = mpsc::channel();
    let for_tokens = sender.clone();
    let helper = client(host).and_then(|client| {
        client
            .clone()
            .into_helper_thread(move |token| {
                _ = token.map(|token| for_tokens.send(Event::Token(token)))
            })
            .ok()
    });
    helper.iter().for_each(|helper| (1..count).for_each(|_| helper.request_token()));
    let mut outcomes = Vec::new();
    std::thread::scope(|scope| {
        let (mut next, mut running) = (0, 0);
        let mut free = Some(None);
        loop {
            let may_start = next < count
                && outcomes.iter().all(|(_, outcome): &(_, Result<T>)| outcome.is_ok());
            if let Some(token) = free.take().filter(|_| may_start) {
                let (sender, place) = (sender.clone(), next);
                scope.spawn(move || {
                    let outcome =
                        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job(place)));
                    sender.send(Event::Done(
                        place,
                        outcome
                            .unwrap_or_else(|_| Err(crate::Error::new("a compile job panicked"))),
                        token,
                    ))
                });
                (next, running) = (next + 1, running + 1);
            }
            match (running > 0).then(|| events.recv().ok()).flatten() {
                Some(Event::Token(token)) => free = Some(Some(token)),
                Some(Event::Done(place, outcome, token)) => {
                    outcomes.push((place, outcome));
                    (free, running) = (Some(token), running - 1);
                }
                None => break,
            }
        }
    });
    outcomes.sort_by_key(|(place, _)| *place);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

fn client(host: &Host) -> Option<&'static jobserver::Client> {
    static CLIENT: std::sync::OnceLock<Option<jobserver::Client>> = std::sync::OnceLock::new();
    // SAFETY: cargo passes the jobserver's descriptors, and the client takes copies of them.
    let of_cargo =
        || host.unwatched("CARGO_MAKEFLAGS").and_then(|_| unsafe { jobserver::Client::from_env() });
    CLIENT.get_or_init(of_cargo).as_ref()
}
