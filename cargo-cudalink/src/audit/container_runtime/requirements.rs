//! The conditions that an image's `NVIDIA_REQUIRE_*` variables set for the host.
//!
//! A value such as `cuda>=12.4 brand=tesla,driver>=470` has alternatives that are separated by
//! spaces, and in each, conditions that are separated by commas. See [`dsl.c`].
//!
//! [`dsl.c`]: https://github.com/NVIDIA/libnvidia-container/blob/main/src/cli/dsl.c

use super::{ImageVariables, legacy_version};
use crate::helper::catalog::releases;
use std::cmp::Ordering;

/// One variable's demand on the host.
#[derive(Debug)]
pub struct Requirement {
    pub variable: String,
    pub expression: String,
}

/// Whether a host meets a requirement. The better answer compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Met {
    No,
    /// That depends on the GPU, or on the driver's exact version.
    Perhaps,
    Yes,
}

/// Lists the requirements that the runtime checks for an image with these variables.
pub fn from_variables(variables: &ImageVariables) -> Vec<Requirement> {
    let is_true =
        |value: &String| ["1", "t", "T", "true", "True", "TRUE"].contains(&value.as_str());
    if variables.get("NVIDIA_DISABLE_REQUIRE").is_some_and(is_true) {
        return Vec::new();
    }

    let mut requirements = Vec::new();
    for (variable, expression) in variables.clone() {
        if variable.starts_with("NVIDIA_REQUIRE_")
            && !variable.starts_with("NVIDIA_REQUIRE_JETPACK")
        {
            requirements.push(Requirement { variable, expression });
        }
    }
    if let Some(version) = legacy_version(variables) {
        let release: Vec<&str> = version.trim_start_matches('v').split('.').take(2).collect();
        let expression = format!("cuda>={}", release.join("."));
        requirements.push(Requirement { variable: "CUDA_VERSION".to_owned(), expression });
    }
    requirements
}

impl Requirement {
    /// Tells whether a host with this driver branch meets the requirement. An error gives the
    /// condition that the runtime cannot parse, if it gets that far.
    pub fn is_met_by(&self, driver: u32) -> Result<Met, &str> {
        let mut best = None;
        for alternative in self.expression.split(' ').filter(|alternative| !alternative.is_empty())
        {
            let mut met = Met::Yes;
            for condition in alternative.split(',').filter(|condition| !condition.is_empty()) {
                met = met.min(evaluate(condition, driver).ok_or(condition)?);
                if met == Met::No {
                    break;
                }
            }
            if met == Met::Yes {
                return Ok(met);
            }
            best = best.max(Some(met));
        }
        Ok(best.unwrap_or(Met::Yes))
    }
}

/// Evaluates a condition such as `driver>=470`. Returns `None` if it is not valid.
fn evaluate(condition: &str, driver: u32) -> Option<Met> {
    let is_operator = |letter| "<>=!".contains(letter);
    let (name, rest) = condition.split_at(condition.find(is_operator)?);
    let (operator, value) = rest.split_at(rest.find(|letter| !is_operator(letter))?);
    let accepts = match operator {
        "=" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    };

    let possible_orders = match name.to_lowercase().as_str() {
        "brand" | "arch" => return Some(Met::Perhaps),
        "driver" => driver_orders(driver, &numbers(value)?),
        "cuda" => cuda_orders(driver, &numbers(value)?),
        _ => return None,
    };
    Some(match possible_orders.iter().filter(|order| accepts(**order)).count() {
        0 => Met::No,
        count if count == possible_orders.len() => Met::Yes,
        _ => Met::Perhaps,
    })
}

fn numbers(version: &str) -> Option<Vec<u32>> {
    version.split_terminator('.').map(|number| number.parse().ok()).collect()
}

/// Lists how a driver of this branch may compare with a version. Its own has more numbers, as
/// 535.104.05 does.
fn driver_orders(branch: u32, version: &[u32]) -> Vec<Ordering> {
    match version {
        [major] if *major == branch => vec![Ordering::Greater],
        [major, ..] if *major == branch => vec![Ordering::Less, Ordering::Equal, Ordering::Greater],
        _ => vec![[branch][..].cmp(version)],
    }
}

/// Lists how the CUDA release of a driver branch may compare with a version.
fn cuda_orders(branch: u32, version: &[u32]) -> Vec<Ordering> {
    let wanted = (version.first().copied().unwrap_or(0), version.get(1).copied().unwrap_or(0));
    let own = releases::release_of_driver(branch)
        .map(|release| (release.major(), release.minor().unwrap_or(0)));
    match own.map(|own| own.cmp(&wanted)) {
        Some(Ordering::Greater) => vec![Ordering::Greater],
        Some(Ordering::Equal) if branch > releases::NEWEST_DRIVER => {
            vec![Ordering::Equal, Ordering::Greater]
        }
        Some(order) if branch <= releases::NEWEST_DRIVER => vec![order],
        None if wanted >= (11, 0) => vec![Ordering::Less],
        // The catalog does not know the release of this branch.
        _ => vec![Ordering::Less, Ordering::Equal, Ordering::Greater],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_alternative_must_meet_all_its_conditions() {
        let nvidias =
            "cuda>=12.4 brand=tesla,driver>=470,driver<471 brand=tesla,driver>=535,driver<536";
        for (expression, driver, expected) in [
            (nvidias, 550, Ok(Met::Yes)),
            (nvidias, 900, Ok(Met::Yes)),
            (nvidias, 535, Ok(Met::Perhaps)),
            (nvidias, 545, Ok(Met::No)),
            ("driver>=535.54", 535, Ok(Met::Perhaps)),
            ("driver>=535.54", 545, Ok(Met::Yes)),
            ("cuda>=12.0,cuda<13", 580, Ok(Met::No)),
            ("", 470, Ok(Met::Yes)),
            ("cuda>=12.0 nonsense", 550, Ok(Met::Yes)),
            ("cuda >= 12.0", 550, Err("cuda")),
            ("cuda>=cu121", 550, Err("cuda>=cu121")),
        ] {
            let requirement =
                Requirement { variable: String::new(), expression: expression.into() };
            assert_eq!(requirement.is_met_by(driver), expected, "{expression} on {driver}");
        }
    }
}
