//! Tells an index that has no fitting packages from an index that did not answer.

use crate::util::error::Failure;
use anyhow::{Result, bail};
use std::fmt;
use std::process::ExitStatus;

/// What the tools print when no packages fit.
const SIGNS_OF_NO_SOLUTION: [&str; 7] = [
    "No solution found",        // uv
    "No matching distribution", // pip
    "ResolutionImpossible",     // pip
    "Could not solve",          // mamba
    "Cannot solve",             // pixi
    "PackagesNotFound",         // conda
    "Unsatisfiable",            // conda
];

/// What the tools print besides, if they found no packages because they could not look.
const SIGNS_OF_NO_ANSWER: [&str; 4] = [
    "could not be queried", // uv, after a 401 or a 403
    "returned a 403",       // uv
    "network was disabled", // uv
    "Retrying in",          // mamba
];

/// How pip's log begins to say that it goes on without an index's page.
const PIP_SKIPS_PAGE: &str = "Could not fetch URL ";

/// The error when the index has no packages that fit. Only this error makes `install` try other
/// versions. After any other failure, such as an outage, going on would lock a release by accident.
#[derive(Debug)]
pub struct Unavailable(pub String);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

/// Makes the error for a tool that failed and printed `output`. The error is [`Unavailable`] if the
/// output says that no packages fit.
pub fn failure(problem: &str, output: &str) -> anyhow::Error {
    let message = format!("{problem}; nothing was changed\n{}", output.trim());

    // uv wraps its lines, which may split a sign.
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    let has_no_solution = SIGNS_OF_NO_SOLUTION.iter().any(|sign| words.contains(sign));
    if has_no_solution && !SIGNS_OF_NO_ANSWER.iter().any(|sign| words.contains(sign)) {
        Unavailable(message).into()
    } else {
        anyhow::anyhow!(message)
    }
}

/// Fails if pip's `log` shows an index that gave no answer about some package, even if pip
/// succeeded. `status` is how pip ended.
pub fn ensure_indexes_answered(problem: &str, log: &str, status: ExitStatus) -> Result<()> {
    for line in log.lines() {
        let Some((_, skipped)) = line.split_once(PIP_SKIPS_PAGE) else { continue };

        // A 404 says that the index has no such package. So does a 403 from an index that is kept
        // in S3, as PyTorch's is. But if pip found nothing, a 403 may well be a refused login.
        let is_answer = skipped.contains(": 404 Client Error")
            || (skipped.contains(": 403 Client Error") && status.success());
        if !is_answer {
            let cause = skipped.trim_end_matches(" - skipping");
            let problem = format!("{problem}; nothing was changed\nit cannot fetch {cause}");
            bail!(Failure::new(
                problem,
                "try again later, or correct pip's setting for that index"
            ));
        }
    }
    Ok(())
}
