use crate::error::{Error, Result};
use crate::text::{join, printable};
use std::{cmp::Ordering, fmt};

/// A dotted version such as `12.9` or `9.1.0.70`. It has as many parts as are known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    parts: [u32; 4],
    len: usize,
}

impl Version {
    /// The first number.
    pub fn major(&self) -> u32 {
        self.parts[0]
    }

    /// The second number, if it is known.
    pub fn minor(&self) -> Option<u32> {
        self.parts().get(1).copied()
    }

    /// Every known number, most significant first.
    pub fn parts(&self) -> &[u32] {
        &self.parts[..self.len]
    }

    #[doc(hidden)]
    pub fn new(known: &[u32]) -> Self {
        let mut parts = [0; 4];
        let len = known.len().min(4);
        parts[..len].copy_from_slice(&known[..len]);
        Self { parts, len: len.max(1) }
    }

    /// Reads the numbers that `text` starts with: `2.16.0+cu132` is 2.16.0.
    #[doc(hidden)]
    pub fn leading(text: &str) -> Option<Self> {
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let parts: Vec<u32> = text[..end].split('.').map_while(|part| part.parse().ok()).collect();
        (!parts.is_empty()).then(|| Self::new(&parts))
    }

    /// Reads `text` only if all of it is a version.
    #[doc(hidden)]
    pub fn exact(text: &str) -> Option<Self> {
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let parts: Vec<u32> = text.split('.').map(number).collect::<Option<_>>()?;
        (parts.len() <= 4).then(|| Self::new(&parts))
    }

    #[doc(hidden)]
    pub fn truncated(&self, len: usize) -> Self {
        Self::new(&self.parts()[..len.min(self.len)])
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&join(self.parts(), "."))
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Within,
    Outside,
    AtLeast,
    Above,
    AtMost,
    Below,
}

const OPERATORS: [(&str, Op); 7] = [
    (">=", Op::AtLeast),
    ("<=", Op::AtMost),
    ("!=", Op::Outside),
    ("==", Op::Within),
    (">", Op::Above),
    ("<", Op::Below),
    ("=", Op::Within),
];

/// Bounds that must all hold. A bound covers everything it is a prefix of: `<=12` admits 12.9.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Requirement {
    bounds: Vec<(Op, Version)>,
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        let mut requirement = Self::default();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let start = rest.find(|c| !"<>=!^~ ".contains(c)).unwrap_or(rest.len());
            let end = rest[start..].find([',', ' ']).map_or(rest.len(), |at| start + at);
            requirement.push(rest[..start].trim(), &rest[start..end]).ok_or_else(|| {
                Error::config(format!("`{}` is not a version requirement", printable(text)))
                    .with_help(r#"write it like "12", "12.9" or ">=12, <14""#)
            })?;
            rest = rest[end..].trim_start_matches([',', ' ']);
        }
        Ok(requirement)
    }

    /// For a CUDA release, of which installations tell only the major and the minor.
    pub fn of_cuda(text: &str) -> Result<Self> {
        let mut requirement = Self::default();
        for (op, bound) in Self::parse(text)?.bounds {
            let op = match op {
                _ if bound.len <= 2 => op,
                Op::Outside => continue,
                Op::Above => Op::AtLeast,
                Op::Below if bound.parts[2] > 0 => Op::AtMost,
                _ => op,
            };
            requirement.bounds.push((op, bound.truncated(2)));
        }
        Ok(requirement)
    }

    fn push(&mut self, operator: &str, operand: &str) -> Option<()> {
        if operator.is_empty() && matches!(operand, "*" | "any") {
            return Some(());
        }
        let version = Version::exact(operand.trim_end_matches(".*").trim_end_matches(".x"))?;
        let fixed_parts = match operator {
            "" => version.len,
            "^" => 1,
            "~" => 2,
            "~=" => version.len.saturating_sub(1).max(1),
            _ => {
                let (_, op) = OPERATORS.iter().find(|(text, _)| *text == operator)?;
                self.bounds.push((*op, version));
                return Some(());
            }
        };
        if fixed_parts < version.len {
            self.bounds.push((Op::AtLeast, version));
        }
        self.bounds.push((Op::Within, version.truncated(fixed_parts)));
        Some(())
    }

    pub fn within(version: Version) -> Self {
        Self { bounds: vec![(Op::Within, version)] }
    }

    pub fn is_any(&self) -> bool {
        self.bounds.is_empty()
    }

    pub fn narrow(&mut self, other: &Self) {
        for bound in &other.bounds {
            crate::text::push_unique(&mut self.bounds, *bound);
        }
    }

    /// Whether `version` fits, or `None` if too little of it is known to say.
    pub fn check(&self, version: Version) -> Option<bool> {
        let verdicts: Vec<_> = self.bounds.iter().map(|&(op, b)| holds(op, b, version)).collect();
        if verdicts.contains(&Some(false)) {
            return Some(false);
        }
        verdicts.iter().all(Option::is_some).then_some(true)
    }

    /// The majors that its bounds name.
    pub fn majors(&self) -> impl Iterator<Item = u32> {
        self.bounds.iter().map(|(_, bound)| bound.major())
    }

    /// The same bounds as a Python version specifier.
    pub fn for_pip(&self) -> String {
        let specifier = |&(op, bound): &(Op, Version)| {
            let mut next = bound;
            next.parts[bound.len - 1] = next.parts[bound.len - 1].saturating_add(1);
            match op {
                Op::Within => format!("=={bound}.*"),
                Op::Outside => format!("!={bound}.*"),
                Op::AtLeast => format!(">={bound}"),
                Op::Above => format!(">={next}"),
                Op::AtMost => format!("<{next}"),
                Op::Below => format!("<{bound}"),
            }
        };
        join(self.bounds.iter().map(specifier), ",")
    }
}

fn holds(op: Op, bound: Version, version: Version) -> Option<bool> {
    let shared = bound.len.min(version.len);
    let order = version.parts[..shared].cmp(&bound.parts[..shared]);
    if order == Ordering::Equal && version.len < bound.len {
        let starts_the_line = bound.parts[shared..].iter().all(|&part| part == 0);
        return match op {
            Op::AtLeast | Op::Below if starts_the_line => Some(op == Op::AtLeast),
            _ => None,
        };
    }
    Some(match op {
        Op::Within => order.is_eq(),
        Op::Outside => order.is_ne(),
        Op::AtLeast => order.is_ge(),
        Op::Above => order.is_gt(),
        Op::AtMost => order.is_le(),
        Op::Below => order.is_lt(),
    })
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |(op, bound): &(Op, Version)| {
            let symbol = OPERATORS.iter().find(|(_, known)| known == op && *op != Op::Within);
            format!("{}{bound}", symbol.map_or("", |(text, _)| text))
        };
        f.write_str(&if self.is_any() {
            "*".into()
        } else {
            join(self.bounds.iter().map(show), ", ")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_cover_what_they_are_a_prefix_of() {
        for (requirement, version, verdict) in [
            ("12", "12.9.79", Some(true)),
            ("12", "13.0", Some(false)),
            ("12.9", "12.9.1", Some(true)),
            ("12.9", "12.10", Some(false)),
            ("12.9", "12", None),
            (">=12, <14", "13", Some(true)),
            (">= 12.0 < 13.0", "12", Some(true)),
            (">=12.4", "12", None),
            ("<=12", "12.9", Some(true)),
            (">12", "12.9", Some(false)),
            ("!=12.4", "12.4.1", Some(false)),
            ("12.*", "12.1", Some(true)),
            ("^12.4", "12.9", Some(true)),
            ("~=12.4", "12.3", Some(false)),
            ("~12.4.1", "12.5.0", Some(false)),
            ("*", "99", Some(true)),
        ] {
            let parsed = Requirement::parse(requirement).unwrap();
            let version = Version::exact(version).unwrap();
            assert_eq!(parsed.check(version), verdict, "{requirement} on {version}");
            assert_eq!(Requirement::parse(&parsed.to_string()).unwrap(), parsed);
        }
    }

    #[test]
    fn a_cuda_release_has_two_parts() {
        for (typed, meant) in
            [("12.9.1", "12.9"), (">12.4.0, <13.0.0", ">=12.4, <13.0"), ("<12.9.1", "<=12.9")]
        {
            assert_eq!(Requirement::of_cuda(typed).unwrap().to_string(), meant);
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["twelve", ">=", "12..1", "=>12", "12 || 13", "1.2.3.4.5", ",", "+1"] {
            assert!(Requirement::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn pip_gets_the_same_meaning() {
        assert_eq!(
            Requirement::parse("12, <=12.6, >12.1").unwrap().for_pip(),
            "==12.*,<12.7,>=12.2"
        );
    }
}
